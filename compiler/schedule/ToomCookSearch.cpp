// Prices the Toom-Cook schedules of a reduce.
#include "codegen/ToomCook.h"
#include "compiler/schedule/Search.h"

using namespace mlir;

namespace opsmith::schedule {

using codegen::Form;
using codegen::Slide;
using codegen::WindowRoles;

/// About how many times a transform of that many points enlarges the error.
static constexpr std::array<double, codegen::mostToomCookPoints + 1>
    errorGrowth = {1, 1, 1, 1.1, 1.4, 2.1, 2.9, 4.5, 6};
/// The growth that float32's bound leaves room for, at one channel in the sum.
static constexpr double mostError = 420;

namespace {

/// How one slide is cut into transforms.
struct Cut {
  int64_t positions = 1, taps = 1;
  /// Transforms along the positions and along the taps.
  int64_t tiles = 1, pieces = 1;
  /// Of the pieces' last points, those that are skipped.
  int64_t skipped = 0;

  int64_t points() const { return positions + taps - 1; }
  double products() const {
    return double(tiles) * double(pieces * points() - skipped);
  }
};

struct Choice {
  SmallVector<Cut, 3> cuts;
  /// Transforms in a block, along each axis that counts them.
  Sizes block;
  int64_t lanes = 0, rows = 0, parts = 1;
  int partAxis = -1;
  /// Whether both halves of the fastest skewed phase are in one block.
  bool joinsHalves = false;
  double cycles = INFINITY, taskCycles = 0;
};

class Search {
public:
  Search(const Form &form, const WindowRoles &roles, const Limits &limits,
         bool skews);
  void addCandidates(SmallVectorImpl<Candidate> &candidates, size_t count);

private:
  SmallVector<Cut> cutsOf(const Slide &slide) const;
  void chooseCuts(Choice choice);
  void chooseBlocks(Choice choice);
  void price(Choice &choice) const;
  Form apply(const Choice &choice) const;
  int slideOf(int position) const;

  const Form &form;
  const WindowRoles &roles;
  const Limits &limits;
  Problem problem;
  Sizes extents;
  /// The axes that count windows, from the fastest; and the phases.
  AxisList tileAxes, phases, skewed;
  double groups = 1, otherTaps = 1;
  SmallVector<Choice, 0> choices;
};

} // namespace

int Search::slideOf(int position) const {
  const Slide *slide = llvm::find_if(roles.slides, [&](const Slide &each) {
    return each.position == position;
  });
  return slide == roles.slides.end() ? -1 : int(slide - roles.slides.begin());
}

Search::Search(const Form &form, const WindowRoles &roles, const Limits &limits,
               bool skews)
    : form(form), roles(roles), limits(limits), problem(form, limits.target),
      extents(problem.extents) {
  const Operand &windows = problem.operands[0];
  const Operand &filter = problem.operands[roles.findsFilter ? 2 : 1];
  const Operand &third = problem.operands[roles.findsFilter ? 1 : 2];
  for (int axis : third.fastest) {
    if (!filter.uses(axis))
      tileAxes.push_back(axis);
    else if (windows.uses(axis))
      groups *= double(extents[axis]);
    else if (axis != roles.laneChannel)
      phases.push_back(axis);
  }
  for (int axis : llvm::seq(problem.rank()))
    if (filter.uses(axis) && !third.uses(axis) && axis != roles.windowChannel &&
        llvm::none_of(roles.slides,
                      [&](const Slide &slide) { return slide.tap == axis; }))
      otherTaps *= double(extents[axis]);
  for (int phase : skews ? phases : AxisList()) {
    Form trial = form;
    if (!codegen::skewPhase(trial, phase))
      continue;
    skewed.push_back(phase);
    for (const codegen::Axis &axis : trial.axes)
      for (int position : tileAxes)
        if (axis.name == form.axes[position].name)
          extents[position] =
              std::min(extents[position], axis.extent.constantOr(INT64_MAX));
  }
  if (!skews || !skewed.empty())
    chooseCuts({});
}

SmallVector<Cut> Search::cutsOf(const Slide &slide) const {
  // The filter's own extent tells how many phases lack their last tap.
  int64_t taps = tilesOf(extents[slide.tap], slide.stride);
  int64_t positions = tilesOf(extents[slide.position], slide.dilation);
  int64_t most = roles.slides.size() == 1   ? 8
                 : roles.slides.size() == 2 ? 6
                                            : 5;
  SmallVector<Cut> cuts;
  for (int64_t pieces = tilesOf(taps, most - 1); pieces <= tilesOf(taps, 3);
       ++pieces)
    for (int64_t size = 2, each = tilesOf(taps, pieces);
         each > 1 && size + each - 1 <= most; ++size) {
      Cut cut{size, each, tilesOf(positions, size) * slide.dilation,
              pieces * slide.stride};
      cut.skipped =
          std::min(slide.stride, cut.pieces * each - extents[slide.tap]);
      cuts.push_back(cut);
    }
  llvm::stable_sort(cuts, [](const Cut &lhs, const Cut &rhs) {
    return lhs.products() < rhs.products();
  });
  cuts.truncate(
      std::min<size_t>(cuts.size(), roles.slides.size() == 3 ? 2 : 3));
  if (cuts.empty())
    cuts.push_back({1, 1, extents[slide.position], extents[slide.tap]});
  return cuts;
}

void Search::chooseCuts(Choice choice) {
  if (choice.cuts.size() < roles.slides.size()) {
    for (const Cut &cut : cutsOf(roles.slides[choice.cuts.size()])) {
      choice.cuts.push_back(cut);
      chooseCuts(choice);
      choice.cuts.pop_back();
    }
    return;
  }
  if (llvm::all_of(choice.cuts, [](const Cut &cut) { return cut.taps == 1; }))
    return;
  int64_t vectors = tilesOf(extents[roles.laneChannel], problem.width);
  int64_t most = limits.target.getRegisters() / 8;
  choice.lanes = problem.width * tilesOf(vectors, tilesOf(vectors, most));
  chooseBlocks(choice);
  if (!phases.empty() && llvm::is_contained(skewed, phases.front()) &&
      problem.out().strides[phases.front()] == 1) {
    choice.joinsHalves = true;
    chooseBlocks(choice);
  }
}

/// Tries blocks that take the fastest axes whole, and a part of the next.
void Search::chooseBlocks(Choice choice) {
  choice.block.assign(problem.rank(), 1);
  Choice best;
  int64_t before = 1;
  for (int axis : tileAxes) {
    int slide = slideOf(axis);
    int64_t unit = slide < 0 || choice.cuts[slide].taps == 1
                       ? 1
                       : roles.slides[slide].dilation;
    int64_t count = slide < 0 ? extents[axis] : choice.cuts[slide].tiles / unit;
    for (int64_t size = 1; size <= count && before * size * unit <= 128;
         ++size) {
      if (size != tilesOf(count, tilesOf(count, size)) && size % 6 != 0)
        continue;
      choice.block[axis] = size * unit;
      for (auto [channels, lanes] : {std::pair<int64_t, int64_t>(16, 64),
                                     {16, 128},
                                     {32, 64},
                                     {32, 128},
                                     {32, 256},
                                     {64, 128},
                                     {64, 256},
                                     {128, 128},
                                     {128, 256}}) {
        choice.block[roles.windowChannel] =
            roles.findsFilter
                ? tilesOf(extents[roles.windowChannel],
                          tilesOf(extents[roles.windowChannel], channels))
                : extents[roles.windowChannel];
        choice.block[roles.laneChannel] =
            choice.lanes *
            (roles.findsFilter
                 ? std::clamp<int64_t>(
                       lanes / choice.lanes, 1,
                       tilesOf(extents[roles.laneChannel], choice.lanes))
                 : 1);
        price(choice);
        if (choice.cycles < best.cycles)
          best = choice;
        if (!roles.findsFilter)
          break;
      }
    }
    if (problem.isOpen(axis) || choice.block[axis] < count * unit)
      break;
    before *= count * unit;
  }
  if (std::isfinite(best.cycles))
    choices.push_back(best);
}

void Search::price(Choice &choice) const {
  auto width = double(problem.width), laneBytes = double(problem.laneBytes);
  double perLine = lineBytes / laneBytes;
  // What one block holds, and how many there are.
  double tiles = 1, tileBlocks = 1, points = 1, covered = 1, spanned = 1,
         pieces = otherTaps;
  double kept = 1, growth = 1, taps = 1, longest = 1;
  double inPasses = 0, outPasses = 0, tapPasses = 0;
  for (int axis : tileAxes) {
    int slide = slideOf(axis);
    Cut cut = slide < 0 ? Cut{1, 1, extents[axis]} : choice.cuts[slide];
    auto size = double(choice.block[axis]),
         count = double(tilesOf(cut.tiles, choice.block[axis]));
    tiles *= size;
    tileBlocks *= count;
    if (count > longest) {
      longest = count;
      choice.partAxis = axis;
    }
    auto own = double(cut.points());
    auto stride = double(slide < 0 ? 1 : roles.slides[slide].stride);
    auto dilation = double(slide < 0 ? 1 : roles.slides[slide].dilation);
    points *= own;
    covered *= double(cut.positions);
    taps *= double(cut.taps);
    pieces *= double(cut.pieces);
    spanned *= size * double(cut.positions) * stride +
               double(cut.pieces * cut.taps) * dilation - stride * dilation;
    kept *= 1 - double(cut.skipped) / double(cut.pieces) / own;
    growth *= errorGrowth[cut.points()];
    if (cut.taps > 1) {
      inPasses += 1.2 + 0.25 * own;
      outPasses = outPasses * double(cut.positions) / own + 1.0 +
                  0.3 * double(cut.positions);
      tapPasses = tapPasses * double(cut.taps) / own + 1.5;
    }
  }
  double allPhases = 1, blockPhases = 1, windowSets = 1;
  for (int phase : phases) {
    bool isSkewed = llvm::is_contained(skewed, phase);
    allPhases *= double(extents[phase]);
    windowSets *= isSkewed ? 2 : 1;
    if (phase == phases.front())
      blockPhases =
          double(extents[phase]) / (isSkewed && !choice.joinsHalves ? 2 : 1);
  }
  for (const Operand::Subscript &subscript : problem.ins()[1].subscripts)
    if (!roles.findsFilter && subscript.checked &&
        subscript.terms.size() == 2) {
      auto [phase, tap] =
          std::pair(subscript.terms[0].first, subscript.terms[1].first);
      double missing =
          1 - double(subscript.size) / double(extents[phase] * extents[tap]);
      kept *= 1 - missing * double(extents[tap]) /
                      std::pow(points, 1.0 / double(roles.slides.size()));
    }

  auto channels = double(choice.block[roles.windowChannel]),
       lanes = double(choice.block[roles.laneChannel]);
  auto channelBlocks =
      double(tilesOf(extents[roles.windowChannel], int64_t(channels)));
  auto laneBlocks =
      double(tilesOf(extents[roles.laneChannel], int64_t(lanes))) * allPhases /
      blockPhases;
  double channelVectors = std::ceil(channels / width),
         laneVectors = lanes / width * blockPhases;
  double rowCount = roles.findsFilter ? channels : tiles;
  double terms = roles.findsFilter ? tiles : channels * pieces;
  double tileVectors = double(choice.lanes) / width;
  int64_t mostRows = std::min<int64_t>(
      (limits.target.getRegisters() - 1 - !limits.target.getFma()) /
              int64_t(tileVectors) -
          1,
      14);
  choice.rows =
      tilesOf(int64_t(rowCount), tilesOf(int64_t(rowCount), mostRows));
  auto rows = double(choice.rows);
  double rowTiles =
      std::ceil(rowCount / rows) * (roles.findsFilter ? pieces : 1);

  double halves = choice.joinsHalves ? 2 : 1;
  double windowBytes = halves * points * tiles * pieces * channels * laneBytes;
  double productBytes =
      points * rowTiles * rows * laneVectors * width * laneBytes;
  double thirdBytes =
      roles.findsFilter ? points * tiles * lanes * laneBytes : 0;
  double packedBytes = roles.findsFilter
                           ? 0
                           : groups * points * terms * laneBlocks *
                                 laneVectors * width * laneBytes;
  double scratch = windowBytes + 2.5 * productBytes + thirdBytes;
  auto l2 = double(limits.target.getL2Bytes());
  auto weights = form.ins[1].buffer.getDefiningOp<ops::BufferOp>();
  bool repacks = !roles.findsFilter && !weights.getConstant();
  double chain = roles.findsFilter ? tiles + tileBlocks : terms;
  choice.cycles = INFINITY;
  if (scratch > (roles.findsFilter ? 8 : 3) * l2 ||
      growth * std::sqrt(chain) > mostError * (laneBytes > 4 ? 10 : 1) ||
      scratch * double(limits.target.getCores()) + (repacks ? packedBytes : 0) >
          limits.workspaceBytes)
    return;

  // Cycles of a vector that is written to a buffer of the block and read again.
  double spill =
      (scratch + std::min(packedBytes, 0.3 * l2) < 0.9 * l2 ? 1.0 : 3.0) *
      width / perLine;
  auto moving = [&](const Operand &operand, int channel, double run) {
    double fill = operand.strides[channel] == 1
                      ? 1
                      : run / (std::ceil(run / width) * width);
    return (operand.strides[channel] == 1
                ? 1.5
                : 1.5 + 0.7 * std::log2(width) / fill) +
           (operand.elementBytes < 4 ? 1 : 0) +
           0.3 * problem.firstTouchCycles() * width / perLine + 1;
  };
  int fastest = slideOf(tileAxes.front());
  double run = double(choice.block[tileAxes.front()] *
                      (fastest < 0 ? 1 : choice.cuts[fastest].positions));
  double windowCycles =
      channelVectors *
      (spanned / halves *
           moving(problem.operands[0], roles.windowChannel, run) +
       points * tiles * pieces * (inPasses + spill));
  const Operand &third = problem.operands[roles.findsFilter ? 1 : 2];
  double torn =
      !phases.empty() && third.strides[phases.front()] == 1 && blockPhases == 1
          ? 1.8
          : 1;
  double thirdCycles = laneVectors * tiles *
                       (covered * (0.7 + torn * moving(third, roles.laneChannel,
                                                       run * blockPhases)) +
                        points * (outPasses + spill));

  double fma = limits.target.getFma() ? 0.5 : 1;
  double step =
      std::max({rows * tileVectors * fma, (rows + tileVectors) / 2, 4.0}) +
      0.1 * (rows / 2 + 1.4 * tileVectors) + (scratch > l2 ? 0.7 : 0) +
      (scratch > 2 * l2 ? 0.7 : 0);
  double productCycles = points * kept * laneVectors / tileVectors * rowTiles *
                         (terms * step + 12 + rows * tileVectors);
  double cycles = 0, tasks = groups;
  choice.parts = 1;
  if (roles.findsFilter) {
    tasks *= channelBlocks * laneBlocks;
    choice.parts = int64_t(std::clamp(
        std::ceil(2 * double(limits.target.getCores()) / tasks), 1.0, longest));
    if (choice.parts > 1 &&
        (problem.isOpen(choice.partAxis) ||
         double(choice.parts) * problem.out().bytes > limits.workspaceBytes))
      choice.parts = 1;
    double finish = rowCount * pieces * laneVectors *
                    (points * (tapPasses + 2 * spill) + taps * 8);
    cycles = tasks * (tileBlocks * (windowCycles + thirdCycles + productCycles +
                                    productBytes / lineBytes * 0.5 * spill) +
                      double(choice.parts) * finish);
    tasks *= double(choice.parts);
  } else {
    // The first tile of rows waits for the filter, which the others find in
    // cache.
    double perFilterLine =
        packedBytes + scratch < 0.8 * l2                         ? 0
        : packedBytes < 0.6 * double(limits.target.getL3Bytes()) ? 7
                                                                 : 12;
    double waiting =
        points * kept * laneVectors / tileVectors * terms *
        std::max(0.0, tileVectors * width / perLine * perFilterLine -
                          0.6 * rowTiles * step);
    tasks *= tileBlocks;
    choice.parts = int64_t(
        std::clamp(std::ceil(2 * double(limits.target.getCores()) / tasks), 1.0,
                   double(tilesOf(extents[roles.laneChannel], choice.lanes))));
    cycles = tasks * (windowSets * double(choice.parts) * windowCycles +
                      laneBlocks * (thirdCycles + productCycles + waiting));
    tasks *= double(choice.parts);
    if (repacks)
      cycles +=
          packedBytes / (width * laneBytes) *
          (tapPasses + 6 * taps / points + std::max(perFilterLine * 1.5, 3.0));
  }
  choice.taskCycles = cycles / tasks;
  choice.cycles = onAllCores(problem, cycles, tasks);
}

Form Search::apply(const Choice &choice) const {
  Form result = form;
  auto cutInto = [&](int axis, int64_t size) {
    (result.axes[axis].summed ? result.axes[axis].block
                              : result.axes[axis].task) = size;
  };
  for (int axis : llvm::seq(problem.rank()))
    if (llvm::all_of(problem.operands,
                     [&](const Operand &each) { return each.uses(axis); }))
      cutInto(axis, 1);
  for (int axis : tileAxes) {
    int slide = slideOf(axis);
    Cut cut = slide < 0 ? Cut() : choice.cuts[slide];
    cutInto(axis, choice.block[axis] * cut.positions);
    if (cut.taps > 1) {
      result.axes[axis].toomCook = cut.positions;
      result.axes[roles.slides[slide].tap].toomCook = cut.taps;
    }
  }
  for (int phase : phases) {
    result.axes[phase].aligned = llvm::is_contained(skewed, phase);
    if (phase != phases.front())
      result.axes[phase].block = 1;
    else if (result.axes[phase].aligned && !choice.joinsHalves)
      result.axes[phase].block = extents[phase] / 2;
  }
  codegen::Axis &lanes = result.axes[roles.laneChannel];
  lanes.registers = choice.lanes;
  lanes.lane = 0;
  result.axes[roles.findsFilter ? roles.windowChannel : tileAxes.front()]
      .registers = choice.rows;
  if (roles.findsFilter) {
    cutInto(roles.windowChannel, choice.block[roles.windowChannel]);
    cutInto(roles.laneChannel, choice.block[roles.laneChannel]);
    if (choice.parts > 1) {
      codegen::Axis &axis = result.axes[choice.partAxis];
      axis.task =
          axis.block *
          tilesOf(tilesOf(extents[choice.partAxis], axis.block), choice.parts);
    }
  } else {
    lanes.block = choice.lanes;
    if (choice.parts > 1)
      lanes.task = choice.lanes *
                   tilesOf(tilesOf(extents[roles.laneChannel], choice.lanes),
                           choice.parts);
  }
  result.width = problem.width;
  result.prefetch = true;
  result.stream = problem.outgrowsCaches() && !roles.findsFilter &&
                  problem.out().bytes > 0.25 * problem.bytes;
  result.nanoseconds =
      int64_t(std::min(choice.taskCycles / cyclesPerNanosecond, 1e15)) + 1;

  // Loops that change the windows go outside, so that the rest share
  // transforms.
  auto order = llvm::to_vector<8>(llvm::seq(problem.rank()));
  llvm::stable_sort(order, [&](int lhs, int rhs) {
    auto depth = [&](int axis) {
      return problem.operands[0].uses(axis)     ? 0
             : llvm::is_contained(skewed, axis) ? 1
             : axis == roles.laneChannel        ? 3
                                                : 2;
    };
    return depth(lhs) < depth(rhs);
  });
  result.permuteAxes(order);
  return result;
}

void Search::addCandidates(SmallVectorImpl<Candidate> &candidates,
                           size_t count) {
  llvm::stable_sort(choices, [](const Choice &lhs, const Choice &rhs) {
    return lhs.cycles < rhs.cycles;
  });
  for (const Choice &choice : ArrayRef(choices).take_front(count))
    candidates.push_back({apply(choice), choice.cycles});
}

SmallVector<Candidate, 0> rankToomCook(const Form &form, const Limits &limits,
                                       size_t count) {
  SmallVector<Candidate, 0> candidates;
  std::optional<WindowRoles> roles = codegen::findWindowRoles(form);
  // With few channels the transforms cost more than they save.
  if (!roles || limits.target.getGpu() ||
      std::min(form.axes[roles->windowChannel].extent.constant(),
               form.axes[roles->laneChannel].extent.constant()) < 8)
    return candidates;
  for (bool skews : {false, true})
    Search(form, *roles, limits, skews).addCandidates(candidates, count);
  return candidates;
}

} // namespace opsmith::schedule
