// Finds the Toom-Cook schedules of a reduce: how each axis is cut into
// transforms, and then the blocks that suit those.
#include "compiler/schedule/cpu/ToomCookCost.h"
#include "dialect/Extents.h"

using namespace mlir;

namespace opsmith::schedule {

using codegen::Form;
using codegen::Slide;
using codegen::WindowRoles;

static constexpr int64_t mostTilesInBlock = 128, mostTilesInSum = 640;

namespace {

class Search {
public:
  Search(const Form &form, const WindowRoles &roles, const Limits &limits,
         bool skews);
  void addCandidates(SmallVectorImpl<Candidate> &candidates, size_t count);

private:
  void skew(int phase);
  double shortPhases(int tap) const;
  SmallVector<Cut> cutsOf(int axis) const;
  void chooseCuts(ToomCookPlan plan);
  void chooseTiles(ToomCookPlan plan);
  void chooseChannels(ToomCookPlan plan, ToomCookPlan &best) const;
  Form apply(const ToomCookPlan &plan) const;

  const Form &form;
  const WindowRoles &roles;
  const Limits &limits;
  LoopNest nest;
  /// The axes that count windows, from the fastest.
  AxisList tileAxes;
  ToomCookPlan start;
  SmallVector<ToomCookPlan, 0> plans;
};

} // namespace

Search::Search(const Form &form, const WindowRoles &roles, const Limits &limits,
               bool skews)
    : form(form), roles(roles), limits(limits), nest(form, limits.target) {
  const Operand &filter = nest.operands[roles.findsFilter ? 2 : 1];
  const Operand &third = nest.operands[roles.findsFilter ? 1 : 2];
  AxisList axes = third.fastest;
  for (int axis : llvm::seq(nest.rank()))
    if (third.uses(axis) && third.strides[axis] == 0)
      axes.push_back(axis);
  for (int axis : axes) {
    if (!filter.uses(axis))
      tileAxes.push_back(axis);
    else if (!nest.operands[0].uses(axis) && axis != roles.laneChannel)
      start.phases.push_back(axis);
  }
  for (int phase : skews ? start.phases : AxisList())
    skew(phase);
  int64_t vectors = tilesOf(nest.extents[roles.laneChannel], nest.width);
  start.lanes =
      nest.width *
      tilesOf(vectors, tilesOf(vectors, limits.target.getRegisters() / 8));
  if (!skews || !start.skewed.empty())
    chooseCuts(start);
}

void Search::skew(int phase) {
  Form trial = form;
  if (!codegen::skewPhase(trial, phase))
    return;
  start.skewed.push_back(phase);
  for (const codegen::Axis &axis : trial.axes)
    for (int position : tileAxes)
      if (axis.name == form.axes[position].name)
        nest.extents[position] =
            std::min(nest.extents[position],
                     std::max<int64_t>(ops::typicalValue(axis.extent), 1));
}

/// The share of a transposed convolution's phases that lack the last tap.
double Search::shortPhases(int tap) const {
  for (const Operand::Subscript &subscript : nest.ins()[1].subscripts)
    for (auto [axis, phases] : subscript.terms)
      if (axis == tap && subscript.checked)
        return double(nest.extents[tap]) -
               double(subscript.size) / double(phases);
  return 0;
}

/// The few cuts of an axis with the fewest products.
SmallVector<Cut> Search::cutsOf(int axis) const {
  Cut plain{.axis = axis, .tiles = nest.extents[axis]};
  const Slide *slide = llvm::find_if(
      roles.slides, [&](const Slide &each) { return each.position == axis; });
  if (slide == roles.slides.end())
    return {plain};
  int64_t allTaps = nest.extents[slide->tap],
          taps = tilesOf(allTaps, slide->stride);
  int64_t positions = tilesOf(nest.extents[axis], slide->dilation);
  size_t dimensions = roles.slides.size();
  int64_t mostPoints = dimensions == 1   ? codegen::mostToomCookPoints
                       : dimensions == 2 ? 6
                                         : 5;
  SmallVector<Cut> cuts;
  for (int64_t each = 2; each <= std::min(taps, mostPoints - 1); ++each)
    for (int64_t size = 2; size + each - 1 <= mostPoints; ++size) {
      int64_t pieces = tilesOf(taps, each) * slide->stride;
      double shortPieces =
          double(std::min(slide->stride, pieces * each - allTaps));
      cuts.push_back(
          {axis, slide->tap, slide->dilation, slide->stride, size, each,
           tilesOf(positions, size) * slide->dilation, 1, pieces,
           std::max(shortPieces, shortPhases(slide->tap)) / double(pieces)});
    }
  llvm::stable_sort(cuts, [](const Cut &lhs, const Cut &rhs) {
    return lhs.products() < rhs.products();
  });
  cuts.truncate(
      std::min<size_t>(cuts.size(), dimensions == 1 ? 6 : 5 - dimensions));
  return cuts.empty() ? SmallVector<Cut>{plain} : cuts;
}

void Search::chooseCuts(ToomCookPlan plan) {
  if (plan.cuts.size() < tileAxes.size()) {
    for (const Cut &cut : cutsOf(tileAxes[plan.cuts.size()])) {
      plan.cuts.push_back(cut);
      chooseCuts(plan);
      plan.cuts.pop_back();
    }
    return;
  }
  if (llvm::all_of(plan.cuts, [](const Cut &cut) { return cut.taps == 1; }))
    return;
  chooseTiles(plan);
  if (roles.findsFilter && !nest.hasOpenAxis()) {
    plan.packs = true;
    return chooseTiles(plan);
  }
  // Halves that alternate in memory are better written together.
  if (!plan.skewed.empty() && plan.skewed.front() == plan.phases.front() &&
      nest.out().strides[plan.phases.front()] == 1) {
    plan.joinsHalves = true;
    chooseTiles(plan);
  }
}

/// Tries blocks that take the fastest axes whole, and a part of the next.
void Search::chooseTiles(ToomCookPlan plan) {
  int64_t tiles = 1;
  for (Cut &cut : plan.cuts)
    tiles *= cut.block = cut.dilation;
  int64_t mostTiles = roles.findsFilter ? mostTilesInSum : mostTilesInBlock;
  ToomCookPlan best;
  for (Cut &cut : plan.cuts) {
    int64_t count = cut.tiles / cut.dilation;
    for (int64_t size = 1; size <= count && tiles * size <= mostTiles; ++size) {
      bool isEven = size == tilesOf(count, tilesOf(count, size));
      if (count > 4 * size ? (roles.findsFilter || (tiles * size) % 6 != 0) &&
                                 !llvm::isPowerOf2_64(size)
                           : !isEven)
        continue;
      cut.block = size * cut.dilation;
      chooseChannels(plan, best);
    }
    if (cut.block < cut.tiles)
      break;
    tiles *= count;
  }
  if (std::isfinite(best.cycles))
    plans.push_back(best);
}

/// Only a filter's gradient is cut along both kinds of channel.
void Search::chooseChannels(ToomCookPlan plan, ToomCookPlan &best) const {
  int64_t channels = nest.extents[roles.windowChannel];
  auto tryBlock = [&](int64_t mostChannels, int64_t mostLanes) {
    int64_t laneTiles = tilesOf(nest.extents[roles.laneChannel], plan.lanes);
    plan.channels = tilesOf(channels, tilesOf(channels, mostChannels));
    plan.laneBlock =
        plan.lanes *
        tilesOf(laneTiles, tilesOf(laneTiles, tilesOf(mostLanes, plan.lanes)));
    price(plan, nest, roles, limits.workspaceBytes);
    if (plan.cycles < best.cycles)
      best = plan;
  };
  if (!roles.findsFilter)
    return tryBlock(channels, 1);
  int64_t lanes = std::max<int64_t>(nest.extents[roles.laneChannel], 64);
  for (int64_t mostChannels : {16, 32, 64, 128})
    for (int64_t mostLanes : {64, 128, 256})
      if (mostChannels < 2 * channels && mostLanes / 2 < lanes)
        tryBlock(mostChannels, mostLanes);
}

Form Search::apply(const ToomCookPlan &plan) const {
  Form result = form;
  auto cutInto = [&](int axis, int64_t size) {
    (result.axes[axis].summed ? result.axes[axis].block
                              : result.axes[axis].task) = size;
  };
  auto share = [&](int axis) {
    int64_t block = result.axes[axis].block;
    if (plan.parts > 1)
      result.axes[axis].task =
          block * tilesOf(tilesOf(nest.extents[axis], block), plan.parts);
  };
  for (int axis : llvm::seq(nest.rank()))
    if (llvm::all_of(nest.operands,
                     [&](const Operand &each) { return each.uses(axis); }))
      cutInto(axis, 1);
  for (const Cut &cut : plan.cuts) {
    cutInto(cut.axis, cut.block * cut.positions);
    if (cut.taps > 1) {
      result.axes[cut.axis].toomCook = cut.positions;
      result.axes[cut.tap].toomCook = cut.taps;
    }
  }
  for (int phase : plan.phases) {
    codegen::Axis &axis = result.axes[phase];
    axis.aligned = llvm::is_contained(plan.skewed, phase);
    if (phase != plan.phases.front())
      axis.block = 1;
    else if (axis.aligned && !plan.joinsHalves)
      axis.block = nest.extents[phase] / 2;
  }
  codegen::Axis &lanes = result.axes[roles.laneChannel];
  lanes.registers = plan.lanes;
  lanes.lane = 0;
  result.axes[roles.findsFilter ? roles.windowChannel : tileAxes.front()]
      .registers = plan.rows;
  if (roles.findsFilter) {
    cutInto(roles.windowChannel, plan.channels);
    (plan.sharesWindows ? lanes.block : lanes.task) = plan.laneBlock;
    result.packed = plan.packs;
    if (plan.partAxis >= 0)
      share(plan.partAxis);
  } else {
    lanes.block = plan.lanes;
    share(roles.laneChannel);
  }
  result.width = nest.width;
  result.prefetch = !nest.fitsCores() || plan.work[Cost::NearPacked] > 0;
  result.stream = nest.streamsOutput();
  result.nanoseconds = machineOf(nest).nanosecondsOf(plan.taskCycles);

  // Loops that change the windows go outside, so that the rest share
  // transforms.
  result.sortAxes([&](int axis) {
    int level = nest.operands[0].uses(axis)             ? 0
                : llvm::is_contained(plan.skewed, axis) ? 1
                                                        : 2;
    return std::pair(level, axis == roles.laneChannel);
  });
  return result;
}

void Search::addCandidates(SmallVectorImpl<Candidate> &candidates,
                           size_t count) {
  llvm::stable_sort(plans,
                    [](const ToomCookPlan &lhs, const ToomCookPlan &rhs) {
                      return lhs.cycles < rhs.cycles;
                    });
  for (const ToomCookPlan &plan : ArrayRef(plans).take_front(count))
    candidates.push_back({apply(plan), plan.cycles, plan.work});
}

SmallVector<Candidate, 0> rankToomCook(const Form &form, const Limits &limits,
                                       size_t count) {
  // With fewer channels the transforms cost more than they save.
  constexpr int64_t fewestChannels = 8;
  SmallVector<Candidate, 0> candidates;
  std::optional<WindowRoles> roles = codegen::findWindowRoles(form);
  if (!roles || std::min(form.axes[roles->windowChannel].extent.constant(),
                         form.axes[roles->laneChannel].extent.constant()) <
                    fewestChannels)
    return candidates;
  for (bool skews : {false, true})
    Search(form, *roles, limits, skews).addCandidates(candidates, count);
  return candidates;
}

} // namespace opsmith::schedule
