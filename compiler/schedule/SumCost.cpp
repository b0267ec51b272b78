// The constants are those of a core that starts two multiply-adds, two loads, a
// store and a shuffle in a cycle.
#include "compiler/schedule/SumCost.h"

#include <cmath>
#include <numeric>

using namespace mlir;

namespace opsmith::schedule {

static constexpr double fmaLatency = 4, loopEntryCycles = 12;
static constexpr double l2LineCycles = 2, l3LineCycles = 5;
/// What prefetching loses at the start of each stretch of memory.
static constexpr double runStartLines = 1.5;

int longestSum(const Problem &problem, const RegisterTile &tile) {
  int longest = -1;
  double most = 0;
  for (int axis : llvm::seq(problem.rank())) {
    if (!problem.isSummed(axis) || tile.sizes[axis] >= problem.extents[axis])
      continue;
    // Later axes are closer in memory, so they win unless they are short.
    auto count = double(
        std::min<int64_t>(tilesOf(problem.extents[axis], tile.sizes[axis]), 8));
    if (count >= most) {
      longest = axis;
      most = count;
    }
  }
  return longest;
}

/// The share of a check's terms that pass it.
static double passingShare(const Problem &problem,
                           const Operand::Subscript &subscript) {
  double widest = 1;
  for (auto [axis, coefficient] : subscript.terms)
    widest =
        std::max(widest, double(coefficient) * double(problem.extents[axis]));
  return std::min(1.0, double(subscript.size) / widest);
}

SumCost::SumCost(const Problem &problem, const RegisterTile &tile)
    : problem(problem), tile(tile), terms(double(tile.sums)),
      innermost(longestSum(problem, tile)),
      spreadsLanes(!tile.lanes.empty() &&
                   problem.isSummed(tile.lanes.front())) {
  for (int axis : llvm::seq(problem.rank())) {
    (problem.isSummed(axis) ? steps : tiles) *=
        double(tilesOf(problem.extents[axis], tile.sizes[axis]));
    if (problem.isSummed(axis) && !tile.isLane(axis))
      terms *= double(tile.sizes[axis]);
  }
  for (auto [number, in] : llvm::enumerate(problem.ins()))
    for (const Operand::Subscript &subscript : in.subscripts) {
      if (!subscript.checked)
        continue;
      if (llvm::all_of(subscript.terms,
                       [&](auto term) { return tile.sizes[term.first] == 1; }))
        steps *= passingShare(problem, subscript);
      else if (number == 1)
        terms *= passingShare(problem, subscript);
    }
  for (auto [operand, both] : llvm::zip(problem.operands, traffics))
    both = {placeTraffic(operand), copyTraffic(operand)};
  if (spreadsLanes)
    traffics[problem.ins().size()].fill(
        {double(tile.sums), 0, double(tile.sums)});
}

SumCost::Traffic SumCost::copyTraffic(const Operand &operand) const {
  Sizes rows = tile.sizes;
  for (int axis : tile.lanes)
    rows[axis] = 1;
  double count = operand.elements(rows);
  auto perLine = double(lineBytes / problem.laneBytes);
  if (!tile.variesAlongLanes(operand)) {
    bool followsSum = innermost >= 0 && !operand.fastest.empty() &&
                      operand.fastest.front() == innermost;
    auto run = double(operand.runLength(rows));
    return {count, 0,
            followsSum ? count / perLine
                       : count / run * (1 + (run - 1) / perLine)};
  }
  count *= double(tile.vectors);
  Traffic traffic{count, 0, count * double(problem.width) / perLine};
  // A window that slides along the lanes makes loads straddle cache lines.
  for (const Operand::Subscript &subscript : operand.subscripts)
    if (subscript.terms.size() > 1 && &operand == problem.ins().begin() &&
        subscript.terms.front().first == tile.lanes.front() &&
        subscript.terms.front().second == 1)
      traffic.accesses *= 1 + double(problem.width) / perLine;
  if (!llvm::all_of(tile.lanes, [&](int axis) { return operand.uses(axis); }))
    traffic.shuffles = count;
  return traffic;
}

/// The share of the tiles in which the operand needs masks.
double SumCost::borderShare(const Operand &operand) const {
  double inside = 1;
  for (const Operand::Subscript &subscript : operand.subscripts) {
    int64_t count = 1;
    bool inRegisters = false, hasTail = false, isSwept = false;
    for (auto [axis, coefficient] : subscript.terms) {
      int64_t own = tilesOf(problem.extents[axis], tile.sizes[axis]);
      // A short loop takes all of the tile's steps through the masked body.
      if (!problem.isSummed(axis) || own > 8)
        count = std::max(count, own);
      isSwept |= problem.isSummed(axis) && own > 1;
      inRegisters |= tile.sizes[axis] > 1;
      hasTail |=
          tile.sizes[axis] > 1 &&
          (problem.isOpen(axis) || problem.extents[axis] % tile.sizes[axis]);
    }
    double edges = !inRegisters || (count == 1 && !isSwept) ? 0
                   : subscript.checked                      ? 2
                                                            : hasTail;
    inside *= std::max(0.0, 1 - edges / double(count));
  }
  return 1 - inside;
}

SumCost::Traffic SumCost::placeTraffic(const Operand &operand) const {
  Traffic traffic = copyTraffic(operand);
  bool isOut = &operand == &problem.out();
  bool isVector = tile.variesAlongLanes(operand), isScattered = false;
  auto width = double(problem.width);
  if (isVector) {
    // How many stretches of memory one vector draws on.
    int64_t together = 1, lanes = 1;
    for (int axis : llvm::reverse(tile.lanes)) {
      if (operand.strides[axis] == together && together == lanes)
        together *= tile.sizes[axis];
      lanes *= operand.uses(axis) ? tile.sizes[axis] : 1;
    }
    double used = std::min(width, double(lanes));
    double sources = together == lanes || together % problem.width == 0
                         ? 1
                         : std::max(2.0, used / double(together));
    if (together == 1)
      sources = std::min(sources, double(std::max<int64_t>(
                                      operand.strides[tile.lanes.back()], 1)));
    isScattered = sources > 1;
    if (isScattered) {
      double vectors = operand.elements(tile.sizes) / used;
      auto run = double(operand.runLength(tile.sizes));
      double runs =
          std::min(vectors * sources,
                   operand.elements(tile.sizes) / run * std::ceil(run / width));
      traffic.shuffles = std::max(traffic.accesses * std::log2(sources),
                                  isOut ? runs : runs - vectors) *
                         (problem.target.getMasks() ? 1 : 1.5);
      traffic.accesses = runs * (run < width ? 1.5 : 1);
      traffic.lines = runs;
    }
  }
  if (operand.elementBytes != problem.laneBytes)
    traffic.shuffles += traffic.accesses * (isVector && !isOut ? 1.5 : 3);
  double masked =
      problem.target.getMasks() ? 2
      : operand.elementBytes < 4 || width * double(problem.laneBytes) < 32
          ? 4 * width
      : isOut ? 12
              : 3;
  traffic.shuffles += borderShare(operand) * traffic.accesses * masked;
  // Rows that are pages apart each need a stream of their own.
  double streams = 1;
  for (int axis : operand.fastest)
    if (operand.strides[axis] * operand.elementBytes >= 2048)
      streams *= double(tile.sizes[axis]);
  if (streams > 4)
    traffic.shuffles +=
        traffic.lines * std::log2(streams / 4) * (isOut ? 1 : 0.7);
  // Shuffles need registers, and spill sums to get them.
  if (!isOut && isScattered &&
      3 * tile.sums > 2 * problem.target.getRegisters())
    traffic.shuffles += 0.3 * terms;
  // Steps that are pages apart defeat the prefetcher, the TLB and the cache's
  // sets.
  if (!isOut && innermost >= 0 && problem.extents[innermost] > 32 &&
      operand.strides[innermost] * operand.elementBytes >= 1024)
    traffic.shuffles += 3 * traffic.lines;
  return traffic;
}

double SumCost::stepCycles(const Traffic &lhs, const Traffic &rhs) const {
  double shuffles = lhs.shuffles + rhs.shuffles;
  double loads = (lhs.accesses + rhs.accesses) * 0.6;
  double arithmetic =
      terms * (problem.target.getFma() ? 0.5 : 1) + shuffles / 2;
  double chain = innermost < 0 ? 0 : fmaLatency * terms / double(tile.sums);
  double lines = (lhs.lines + rhs.lines) * l2LineCycles;
  double entry = innermost < 0
                     ? 0
                     : loopEntryCycles * double(tile.sizes[innermost]) /
                           double(problem.extents[innermost]);
  return std::max({arithmetic, loads, shuffles, chain, lines}) + 0.15 * loads +
         0.08 * lines + entry + 0.3;
}

double SumCost::endCycles(const Traffic &out) const {
  return 10 + 0.3 * double(tile.sums) + out.accesses + 0.7 * out.shuffles +
         0.5 * out.lines;
}

/// The work of moving a box between the operand and its copy.
double SumCost::copyCycles(const Operand &operand, const Sizes &box) const {
  auto width = double(problem.width), run = double(operand.runLength(box));
  double fill = run / (std::ceil(run / width) * width), shuffles = 0;
  int lane = -1;
  for (int axis : tile.lanes)
    lane = operand.uses(axis) ? axis : lane;
  if (lane >= 0 && operand.strides[lane] != 1) {
    shuffles =
        std::log2(std::clamp(double(operand.strides[lane]), 2.0, width + 1));
    auto lanes = double(tile.lanes.size() == 1 ? box[lane]
                                               : tile.vectors * problem.width);
    fill = std::min(fill, lanes / (std::ceil(lanes / width) * width));
  }
  if (operand.elementBytes != problem.laneBytes || problem.pairAxis >= 0)
    shuffles += 1.5;
  // Each fast lane axis parts the window that slides along it into its taps.
  double elements = operand.elements(box);
  for (const Operand::Subscript &subscript : operand.subscripts) {
    if (subscript.terms.size() != 2 || &operand != problem.ins().begin())
      continue;
    auto [position, step] = subscript.terms[0];
    int tap = subscript.terms[1].first;
    if (tile.isLane(position) && (position != tile.lanes.front() || step > 1))
      elements *= std::max(1.0, double(box[tap]) / double(step));
  }
  return elements / width / fill * (2 + 0.8 * shuffles) + 3 * elements / run +
         30;
}

double SumCost::fetchCycles(const Operand &operand, const Sizes &box,
                            double perLine) const {
  auto run = double(operand.runLength(box));
  return operand.elements(box) / run *
         (run * double(operand.elementBytes) / lineBytes + runStartLines) *
         perLine;
}

double SumCost::packCycles() const {
  if (problem.weights().getConstant())
    return 0;
  const Operand &weights = problem.ins().back();
  return copyCycles(weights, problem.extents) + 2000 +
         2.5 *
             fetchCycles(weights, problem.extents, problem.firstTouchCycles());
}

bool SumCost::canPlace(size_t operand, Placement placement) const {
  // The two halves of a pair must be neighbours.
  if (placement == Placement::InPlace)
    return problem.pairAxis < 0 || operand == 2 ||
           (problem.operands[operand].strides[problem.pairAxis] == 1 &&
            !tile.variesAlongLanes(problem.operands[operand]));
  if (problem.form.combiner != ops::Combiner::Fma || problem.target.getGpu())
    return false;
  if (placement == Placement::Packed)
    return operand == 1 && problem.weights();
  return operand != 2 || !spreadsLanes;
}

SmallVector<Placement, 3> SumCost::placementsOf(size_t operand) const {
  if (canPlace(operand, Placement::Packed) && packCycles() == 0)
    return {Placement::Packed};
  SmallVector<Placement, 3> placements;
  for (Placement placement :
       {Placement::InPlace, Placement::Staged, Placement::Packed})
    if (canPlace(operand, placement))
      placements.push_back(placement);
  return placements;
}

void SumCost::forEachEstimate(
    function_ref<void(Placements, double)> visit) const {
  size_t out = problem.ins().size();
  std::array<SmallVector<std::pair<Placement, double>, 3>, 3> options;
  for (auto [number, operand] : llvm::enumerate(problem.operands))
    for (Placement placement : placementsOf(number)) {
      double cycles = placement == Placement::Packed ? packCycles() : 0;
      if (placement == Placement::Staged)
        cycles = 1.3 * copyCycles(operand, problem.extents);
      if (placement != Placement::Packed)
        cycles +=
            fetchCycles(operand, problem.extents, problem.firstTouchCycles()) *
            (placement == Placement::Staged ? 0.6 : 0.3);
      if (number == out)
        cycles += tiles * (endCycles(traffic(out, placement)) +
                           (spreadsLanes ? 8 * double(tile.sums) : 0));
      options[number].emplace_back(placement, cycles);
    }
  for (auto [lhs, lhsCycles] : options[0])
    for (auto [second, secondCycles] : options[1]) {
      double cycles = lhsCycles + secondCycles +
                      tiles * steps *
                          stepCycles(traffic(0, lhs),
                                     out == 1 ? Traffic() : traffic(1, second));
      if (out == 1)
        visit({lhs, second}, cycles);
      for (auto [third, thirdCycles] : options[2])
        visit({lhs, second, third}, cycles + thirdCycles);
    }
}

double SumCost::estimate() const {
  double best = INFINITY;
  forEachEstimate(
      [&](Placements, double cycles) { best = std::min(best, cycles); });
  return best;
}

SmallVector<Placements, 4> SumCost::promisingPlacements() const {
  SmallVector<std::pair<double, Placements>, 12> all;
  forEachEstimate([&](Placements placements, double cycles) {
    all.emplace_back(cycles, placements);
  });
  llvm::sort(all);
  SmallVector<Placements, 4> promising;
  for (auto [cycles, placements] : ArrayRef(all).take_front(4))
    if (cycles <= 1.3 * all.front().first)
      promising.push_back(placements);
  // Only blocks show whether an input crowds the cache where it lies.
  Placements copied = promising.front();
  for (size_t input : llvm::seq(problem.ins().size()))
    if (copied[input] == Placement::InPlace &&
        canPlace(input, Placement::Staged))
      copied[input] = Placement::Staged;
  if (!llvm::is_contained(promising, copied))
    promising.push_back(copied);
  return promising;
}

bool SumCost::splitsBorders(const Plan &plan) const {
  for (auto [number, operand] : llvm::enumerate(problem.operands)) {
    double share = borderShare(operand);
    bool isCheap = &operand == &problem.out() && problem.target.getMasks() &&
                   steps * terms > 16 * double(tile.sums);
    if (plan.placements[number] == Placement::InPlace && share > 0 &&
        share < 1 && !isCheap)
      return true;
  }
  return false;
}

/// Short tiles wait for memory whatever is done, and hardware prefetches best
/// for them.
bool SumCost::prefetches(const Plan &plan) const {
  double perTile = terms;
  for (int axis : llvm::seq(problem.rank()))
    if (problem.isSummed(axis))
      perTile *= double(tilesOf(plan.block[axis], tile.sizes[axis]));
  return problem.firstTouchCycles() > 2 && perTile >= 400;
}

/// How many times its size a box takes of the cache, where rows that are a
/// large power of two apart share sets.
static double crowding(const Problem &problem, const Operand &operand,
                       const Sizes &box) {
  constexpr int64_t ways = 16;
  int64_t run = operand.runLength(box),
          wayBytes = problem.target.getL2Bytes() / ways;
  for (int axis : operand.fastest)
    if (box[axis] > 1 && operand.strides[axis] > run)
      return std::max(
          1.0, double(std::gcd(operand.strides[axis] * operand.elementBytes,
                               wayBytes)) /
                   double(std::max(run * operand.elementBytes, lineBytes)));
  return 1;
}

void SumCost::price(Plan &plan, double workspaceBytes) const {
  const Sizes &box = plan.block;
  size_t out = problem.ins().size();
  double blocks = 1, chunks = 1, longest = 1;
  Sizes panel = tile.sizes;
  for (int axis : llvm::seq(problem.rank())) {
    auto count = double(tilesOf(problem.extents[axis], box[axis]));
    (problem.isSummed(axis) ? chunks : blocks) *= count;
    if (!problem.isSummed(axis))
      continue;
    panel[axis] = box[axis];
    if (count > longest) {
      longest = count;
      plan.partAxis = axis;
    }
  }
  Placements placements = plan.placements;
  if (chunks > 1 || problem.form.outs.size() > 1)
    placements[out] = Placement::Staged;

  // An input stays in a cache while loops that it does not vary along go by.
  auto repeats = [&](const Operand &in, const Sizes &outer,
                     const Sizes &inner) {
    double count = 1;
    for (int axis : llvm::reverse(plan.order)) {
      if (problem.isSummed(axis) || outer[axis] <= inner[axis])
        continue;
      if (in.uses(axis))
        break;
      count *= double(tilesOf(outer[axis], inner[axis]));
    }
    return count;
  };
  auto l1 = double(problem.target.getL1Bytes()),
       l2 = double(problem.target.getL2Bytes());
  double footprint = 0, scratch = 0, panels = 0;
  for (auto [number, operand] : llvm::enumerate(problem.operands)) {
    double bytes = operand.elements(box) * double(problem.laneBytes);
    bool isStaged = placements[number] == Placement::Staged;
    scratch += isStaged ? bytes : 0;
    if (number == out) {
      footprint += isStaged ? bytes : 0;
      continue;
    }
    // One that is read only once need not stay.
    double once = operand.elements(panel) * double(problem.laneBytes);
    bool passes = !isStaged && llvm::all_of(plan.order, [&](int axis) {
      return operand.uses(axis) || box[axis] <= tile.sizes[axis];
    });
    footprint += passes ? std::min(once, 0.25 * l2)
                 : plan.placements[number] == Placement::InPlace
                     ? bytes * crowding(problem, operand, box)
                     : bytes;
    panels += once;
  }
  if (footprint > 0.7 * l2 ||
      scratch * double(problem.target.getCores()) > workspaceBytes) {
    plan.cycles = INFINITY;
    return;
  }

  std::array<Traffic, 2> reads;
  double overlapped = 0, serial = 0, shared = 0;
  for (auto [number, operand] : llvm::enumerate(problem.operands)) {
    Placement placement = placements[number];
    double visits = number == out ? blocks : blocks * chunks, distinct = 1;
    for (int axis : llvm::seq(problem.rank()))
      if (operand.uses(axis))
        distinct *= double(tilesOf(problem.extents[axis], box[axis]));
    double fetches = visits;
    if (number != out) {
      reads[number] = traffic(number, placement);
      if (footprint < 0.8 * l1)
        reads[number].lines = 0;
      else if (panels < 0.8 * l1)
        reads[number].lines /= repeats(operand, box, tile.sizes);
      if (operand.bytes + footprint < 0.8 * l2)
        fetches = distinct;
      else if (chunks == 1) {
        double again = repeats(operand, problem.extents, box);
        fetches = fetches / again * (1 + (again - 1) * 0.1);
      }
    }
    double again = operand.bytes > 0.25 * double(problem.target.getL3Bytes())
                       ? problem.firstTouchCycles()
                       : l3LineCycles;
    double perLine =
        distinct * problem.firstTouchCycles() + (fetches - distinct) * again;
    if (placement == Placement::Staged) {
      double spill = footprint < 0.8 * l1
                         ? 0
                         : l2LineCycles * operand.elements(box) *
                               double(problem.laneBytes) / lineBytes;
      serial += visits * (copyCycles(operand, box) + spill);
      overlapped += fetchCycles(operand, box, perLine);
      // What is prefetched waits in the cache beside the block.
      serial += fetchCycles(operand, box, perLine) *
                std::clamp(footprint / l2 * 2.5, 0.4, 1.0);
    } else if (placement == Placement::Packed) {
      // Only the tiles that meet a panel first hide its way from memory.
      double fetch = perLine * operand.elements(box) *
                     double(problem.laneBytes) / lineBytes;
      double first =
          tiles * steps * terms / 2 / repeats(operand, box, tile.sizes);
      overlapped += std::min(fetch, first);
      serial += std::max(fetch - first, 0.0);
      serial += packCycles();
      shared += packCycles() > 0 ? operand.bytes : 0;
    } else {
      overlapped += fetchCycles(operand, box, perLine);
      double bytes = operand.elements(box) * double(operand.elementBytes);
      serial +=
          fetchCycles(operand, box, perLine) *
          std::clamp(prefetches(plan)
                         ? bytes * crowding(problem, operand, box) / l2 * 2.5
                         : 0,
                     0.2, 1.0);
      // A tile that takes a part of each line comes back for the rest.
      auto used = double(operand.runLength(tile.sizes) * operand.elementBytes);
      int next =
          plan.order.empty()
              ? -1
              : *llvm::find_if(llvm::reverse(plan.order), [&](int axis) {
                  return axis == plan.order.front() ||
                         (!problem.isSummed(axis) && operand.uses(axis) &&
                          box[axis] > tile.sizes[axis]);
                });
      if (number == out && next >= 0 && used < 2 * lineBytes &&
          operand.strides[next] * tile.sizes[next] * operand.elementBytes >
              2 * lineBytes)
        serial += 3 * operand.bytes / used;
    }
  }
  double compute = tiles * (steps * stepCycles(reads[0], reads[1]) +
                            chunks * endCycles(traffic(out, placements[out])) *
                                (chunks > 1 ? 2 : 1));
  double cycles = std::max(compute, overlapped) +
                  0.3 * std::min(compute, overlapped) + serial;

  // Cutting the sum gives more tasks, at the price of adding up the parts.
  double partBytes =
      spreadsLanes
          ? tiles * double(tile.sums * problem.width * problem.laneBytes)
          : problem.out().bytes;
  double wanted = std::ceil(2 * double(problem.target.getCores()) / blocks);
  // A running sum of many chunks would lose accuracy.
  double fewest = std::min(longest, std::ceil(chunks / 2048));
  plan.cycles = INFINITY;
  for (double parts : {fewest, std::clamp(wanted, fewest, longest)}) {
    double bytes = parts > 1 || spreadsLanes ? parts * partBytes : 0;
    if (bytes + shared > workspaceBytes ||
        (parts > 1 && problem.isOpen(plan.partAxis) && partBytes > l1))
      continue;
    double total = onAllCores(
        problem, cycles + 3 * l3LineCycles * bytes / lineBytes, blocks * parts);
    if (total < plan.cycles) {
      plan.cycles = total;
      plan.parts = int64_t(parts);
      plan.taskCycles = cycles / (blocks * parts);
    }
  }
}

} // namespace opsmith::schedule
