#include "compiler/schedule/cpu/TileCost.h"

#include "compiler/schedule/cpu/Memory.h"

#include <cmath>
#include <numeric>

using namespace mlir;

namespace opsmith::schedule {

// These numbers only shape the counts, and the prices are then fitted to those.
// So they need to be right in proportion, not in cycles.

/// A loop of up to this many iterations is taken to be over a filter's taps.
static constexpr int64_t mostTaps = 8;
/// A maximum that keeps NaN takes this many instructions.
static constexpr double instructionsInMax = 3;
/// The shuffles that convert a 16-bit float: one that is loaded as a vector,
/// and one that is stored or broadcast.
static constexpr double shufflesToWiden = 1.5, shufflesToNarrow = 3;
/// Without AVX-512, some shuffles of two vectors take two instructions.
static constexpr double instructionsInOldShuffle = 1.5;
/// A row that is shorter than a vector takes a mask, or two accesses.
static constexpr double accessesOfShortRow = 1.5;
/// What AVX2's masks cost beside AVX-512's, and what a loop over the lanes
/// costs for each.
static constexpr double oldMaskedLoad = 1.5, oldMaskedStore = 6, maskedLane = 2;
/// The hardware prefetcher follows this many far rows at no cost.
static constexpr double freeStreams = 4;
/// Rows in one set of the L1 cache start to evict each other at this count, and
/// all do with this many more.
static constexpr double harmlessInSet = 4, crowdedInSet = 8;
/// A loop that is this long, with a stride of this many bytes, outruns the
/// translation of addresses.
static constexpr int64_t farLoopIterations = 32, farStrideBytes = 1024;

int longestSum(const LoopNest &nest, const RegisterTile &tile) {
  int longest = -1;
  double most = 0;
  for (int axis : llvm::seq(nest.rank())) {
    if (!nest.isSummed(axis) || tile.sizes[axis] >= nest.extents[axis])
      continue;
    // Later axes are closer in memory, so they win unless they are short. A
    // packed filter suits any order, so there a longer loop wins more often.
    int64_t longEnough = nest.weights() ? mostTaps : mostTaps / 2;
    auto count = double(std::min<int64_t>(
        tilesOf(nest.extents[axis], tile.sizes[axis]), longEnough));
    if (count >= most) {
      longest = axis;
      most = count;
    }
  }
  return longest;
}

/// The share of a check's terms that pass it.
static double passingShare(const LoopNest &nest,
                           const Operand::Subscript &subscript) {
  double widest = 1;
  for (auto [axis, coefficient] : subscript.terms)
    widest = std::max(widest, double(coefficient) * double(nest.extents[axis]));
  return std::min(1.0, double(subscript.size) / widest);
}

/// The operations in one iteration of a pooling, whose windows share what they
/// make of each row of their last taps.
static double poolingTerms(const LoopNest &nest, const RegisterTile &tile,
                           double terms) {
  Sizes rows = tile.sizes;
  double taps = 1;
  for (int axis : llvm::reverse(llvm::seq(nest.rank())))
    if (tile.isLane(axis))
      rows[axis] = 1;
    else if (nest.isSummed(axis) && taps == 1)
      taps = double(std::exchange(rows[axis], 1));
  double shared = nest.ins().front().elements(rows) * double(tile.vectors);
  return std::min(terms, shared * (taps - 1) + terms / taps) *
         (nest.form.combiner == ops::Combiner::Max ? instructionsInMax : 1);
}

TileCost::TileCost(const LoopNest &nest, const RegisterTile &tile)
    : nest(nest), tile(tile), terms(double(termsOf(nest, tile))),
      innermost(longestSum(nest, tile)),
      spreadsLanes(hasLanesAlongSum(nest, tile)) {
  for (int axis : llvm::seq(nest.rank())) {
    (nest.isSummed(axis) ? iterations : tiles) *=
        nest.tilesAlong(axis, tile.sizes[axis]);
    if (nest.isSummed(axis) && !tile.isLane(axis))
      terms *= double(tile.sizes[axis]);
  }
  if (nest.ins().size() == 1)
    terms = poolingTerms(nest, tile, terms);
  for (auto [number, in] : llvm::enumerate(nest.ins()))
    for (const Operand::Subscript &subscript : in.subscripts) {
      if (!subscript.checked)
        continue;
      if (llvm::all_of(subscript.terms,
                       [&](auto term) { return tile.sizes[term.first] == 1; }))
        iterations *= passingShare(nest, subscript);
      else if (number == 1)
        terms *= passingShare(nest, subscript);
    }
  for (auto [operand, both] : llvm::zip(nest.operands, traffics))
    both = {placeTraffic(operand), copyTraffic(operand)};
  if (spreadsLanes)
    traffics[nest.ins().size()].fill({double(tile.sums), double(tile.sums)});
}

TileCost::Traffic TileCost::copyTraffic(const Operand &operand) const {
  Sizes rows = tile.sizes;
  for (int axis : tile.lanes)
    rows[axis] = 1;
  double count = operand.elements(rows);
  auto perLine = double(lineBytes) / double(nest.laneBytes);
  if (!tile.variesAlongLanes(operand)) {
    bool followsSum = innermost >= 0 && !operand.fastest.empty() &&
                      operand.fastest.front() == innermost;
    auto run = double(operand.runLength(rows));
    return {count, followsSum ? count / perLine
                              : count / run * (1 + (run - 1) / perLine)};
  }
  count *= double(tile.vectors);
  Traffic traffic{count, count * double(nest.width) / perLine};
  // A window that slides along the lanes makes loads straddle cache lines.
  for (const Operand::Subscript &subscript : operand.subscripts)
    if (subscript.terms.size() > 1 && &operand == nest.ins().begin() &&
        subscript.terms.front().first == tile.lanes.front() &&
        subscript.terms.front().second == 1)
      traffic.accesses *= 1 + double(nest.width) / perLine;
  if (!llvm::all_of(tile.lanes, [&](int axis) { return operand.uses(axis); }))
    traffic.shuffles = count;
  return traffic;
}

/// The share of the tiles in which the operand needs masks.
double TileCost::borderShare(const Operand &operand) const {
  double inside = 1;
  for (const Operand::Subscript &subscript : operand.subscripts) {
    int64_t count = 1;
    bool inRegisters = false, hasTail = false, isSwept = false;
    for (auto [axis, coefficient] : subscript.terms) {
      int64_t own = tilesOf(nest.extents[axis], tile.sizes[axis]);
      // A short loop takes all of the tile's iterations through the masked
      // body.
      if (!nest.isSummed(axis) || own > mostTaps)
        count = std::max(count, own);
      isSwept |= nest.isOpen(axis) || (nest.isSummed(axis) && own > 1);
      inRegisters |= tile.sizes[axis] > 1;
      hasTail |= tile.sizes[axis] > 1 &&
                 (nest.isOpen(axis) || nest.extents[axis] % tile.sizes[axis]);
    }
    // A checked index has a masked tile at each end, and another only its tail.
    double edges = !inRegisters || (count == 1 && !isSwept) ? 0
                   : subscript.checked                      ? 2
                                                            : hasTail;
    inside *= std::max(0.0, 1 - edges / double(count));
  }
  return 1 - inside;
}

/// Adds what it takes to bring lanes together that lie apart in memory.
void TileCost::addShuffles(const Operand &operand, Traffic &traffic) const {
  int64_t together = 1, lanes = 1;
  for (int axis : llvm::reverse(tile.lanes)) {
    if (operand.strides[axis] == together && together == lanes)
      together *= tile.sizes[axis];
    lanes *= operand.uses(axis) ? tile.sizes[axis] : 1;
  }
  if (together == lanes || together % nest.width == 0)
    return;
  // How many stretches of memory one vector draws on.
  auto width = double(nest.width);
  double used = std::min(width, double(lanes));
  double sources = std::max(2.0, used / double(together));
  if (together == 1)
    sources =
        std::clamp(double(operand.strides[tile.lanes.back()]), 2.0, sources);
  double elements = operand.elements(tile.sizes), vectors = elements / used;
  auto run = double(operand.runLength(tile.sizes));
  double runs =
      std::min(vectors * sources, elements / run * std::ceil(run / width));
  traffic.shuffles = std::max(traffic.accesses * std::log2(sources),
                              &operand == &nest.out() ? runs : runs - vectors) *
                     (nest.target.getMasks() ? 1 : instructionsInOldShuffle);
  traffic.accesses = runs * (run < width ? accessesOfShortRow : 1);
  traffic.lines = runs;
  traffic.isScattered = true;
}

TileCost::Traffic TileCost::placeTraffic(const Operand &operand) const {
  Traffic traffic = copyTraffic(operand);
  bool isOut = &operand == &nest.out(),
       isVector = tile.variesAlongLanes(operand);
  if (isVector)
    addShuffles(operand, traffic);
  if (operand.elementBytes != nest.laneBytes)
    traffic.shuffles +=
        traffic.accesses *
        (isVector && !isOut ? shufflesToWiden : shufflesToNarrow);

  // Without masks in hardware, a loop goes over the lanes.
  bool hasWideMasks =
      operand.elementBytes >= 4 && nest.target.getVectorBytes() >= 32;
  double perMask = nest.target.getMasks() || !isVector ? 1
                   : !hasWideMasks ? maskedLane * double(nest.width)
                   : isOut         ? oldMaskedStore
                                   : oldMaskedLoad;
  // Each check of an index that varies in the tile has masks of its own.
  auto checks = llvm::count_if(
      operand.subscripts, [&](const Operand::Subscript &subscript) {
        return subscript.checked &&
               llvm::any_of(subscript.terms, [&](auto term) {
                 return tile.sizes[term.first] > 1;
               });
      });
  traffic.masked = borderShare(operand) * traffic.accesses * perMask *
                   double(std::max<int64_t>(checks, 1));

  double streams = 1, inOneSet = 1;
  for (int axis : operand.fastest) {
    int64_t stride = operand.strides[axis] * operand.elementBytes;
    auto rows = double(tile.sizes[axis]);
    streams *= stride >= pageBytes / 2 ? rows : 1;
    inOneSet *=
        std::max(rows * double(std::gcd(stride, pageBytes)) / pageBytes, 1.0);
  }
  traffic.farRows =
      traffic.lines * std::log2(std::max(streams / freeStreams, 1.0));
  if (!isOut)
    traffic.aliased =
        traffic.accesses *
        std::clamp((inOneSet - harmlessInSet) / crowdedInSet, 0.0, 1.0);
  if (!isOut && innermost >= 0 && nest.extents[innermost] > farLoopIterations &&
      operand.strides[innermost] * operand.elementBytes >= farStrideBytes)
    traffic.farIterations = traffic.lines;
  return traffic;
}

void countLoop(Work &work, const LoopNest &nest, double iterations,
               double terms, double sums, double loads, double lines) {
  // The second level delivers a line in the time of this many multiply-adds.
  constexpr double termsPerLine = 4;
  // This many loads for each multiply-add hide behind it.
  constexpr double freeLoads = 0.75;
  const Machine &machine = machineOf(nest);
  double inFlight = machine.multipliesPerCycle * machine.multiplyLatency;
  double multiplies = nest.target.getFma() ? terms : 2 * terms;
  work[Cost::Iteration] += iterations;
  work[Cost::Multiply] += iterations * multiplies;
  work[Cost::Stall] += iterations * terms / machine.multipliesPerCycle *
                       std::max(inFlight / sums - 1, 0.0);
  work[Cost::Load] += iterations * loads;
  work[Cost::ExcessLoad] +=
      iterations * std::max(loads - freeLoads * multiplies, 0.0);
  work[Cost::InnerLine] += iterations * lines;
  work[Cost::ExcessLine] +=
      iterations * std::max(lines - multiplies / termsPerLine, 0.0);
}

void TileCost::countIterations(Work &work, const Placements &placements,
                               std::array<double, 2> misses) const {
  double count = tiles * iterations, loads = 0, lines = 0;
  for (size_t input : llvm::seq(nest.ins().size())) {
    const Traffic &each = traffic(input, placements[input]);
    loads += each.accesses;
    lines += each.lines * misses[input];
    work[Cost::Shuffle] += count * each.shuffles;
    work[Cost::Masked] += count * each.masked;
    work[Cost::FarRow] += count * each.farRows;
    work[Cost::Aliased] += count * each.aliased;
    work[Cost::FarIteration] += count * each.farIterations;
    // Shuffles hold their sources, results and tables beside the sums. Those
    // take from a third to a half of the registers.
    constexpr double resultsAndTables = 4;
    auto registers = double(nest.target.getRegisters());
    if (each.isScattered &&
        double(tile.sums) + std::clamp(each.accesses + resultsAndTables,
                                       registers / 3, registers / 2) >=
            registers)
      work[Cost::Spill] += count * terms;
  }
  // Without a loop, the sums of neighbouring tiles overlap.
  countLoop(work, nest, count, terms,
            double(tile.sums) * (innermost < 0 ? 2 : 1), loads, lines);
  if (innermost >= 0)
    work[Cost::LoopEntry] +=
        count / double(tilesOf(nest.extents[innermost], tile.sizes[innermost]));
}

void TileCost::countEnds(Work &work, Placement out, double times) const {
  const Traffic &each = traffic(nest.ins().size(), out);
  double count = tiles * times;
  // Adding up the lanes of one vector takes about this many instructions.
  constexpr double acrossLanes = 8;
  work[Cost::Tile] += count;
  work[Cost::Store] += count * each.accesses;
  work[Cost::StoreShuffle] +=
      count * (each.shuffles +
               (spreadsLanes ? acrossLanes * double(tile.sums) / times : 0));
  work[Cost::Masked] += count * each.masked;
  work[Cost::FarRow] += count * each.farRows;
}

void TileCost::countCopies(Work &work, const Operand &operand, const Sizes &box,
                           double times) const {
  double fill = 1, shuffles = 0;
  int lane = -1;
  for (int axis : tile.lanes)
    lane = operand.uses(axis) ? axis : lane;
  if (lane >= 0 && operand.strides[lane] != 1) {
    shuffles = std::log2(
        std::clamp(double(operand.strides[lane]), 2.0, double(nest.width) + 1));
    fill = fillOf(
        nest,
        double(tile.lanes.size() == 1 ? box[lane] : tile.vectors * nest.width));
  }
  if (operand.elementBytes != nest.laneBytes || nest.pairAxis >= 0)
    shuffles += shufflesToWiden;
  // A window along a fast lane axis is copied once for each tap.
  double elements = operand.elements(box);
  for (const Operand::Subscript &subscript : operand.subscripts) {
    if (subscript.terms.size() != 2 || &operand != nest.ins().begin())
      continue;
    auto [position, step] = subscript.terms[0];
    if (tile.isLane(position) && (position != tile.lanes.front() || step > 1))
      elements *=
          std::max(1.0, double(box[subscript.terms[1].first]) / double(step));
  }
  countCopy(work, nest, times * elements, double(operand.runLength(box)),
            shuffles, fill);
}

void TileCost::countPacking(Work &work) const {
  if (nest.weights().getConstant())
    return;
  // It is a step of its own, so nothing hides its traffic.
  Work packing;
  const Operand &weights = nest.ins().back();
  countCopies(packing, weights, nest.extents, 1);
  for (Reach reach : {Reach::Copied, Reach::Written})
    countFetches(packing, reach, weights, nest.extents,
                 double(!nest.fitsCores()), nest.farShare());
  countExposure(packing, nest);
  packing[Cost::Task] += tasksInStepOverhead;
  work.add(packing);
}

bool TileCost::canPlace(size_t operand, Placement placement) const {
  const Operand &each = nest.operands[operand];
  bool isProduct = nest.ins().size() == 2;
  ops::BufferOp weights = operand == 1 && isProduct ? nest.weights() : nullptr;
  if (placement == Placement::Packed)
    return bool(weights);
  if (weights && weights.getConstant())
    return false;
  if (placement == Placement::Staged)
    return isProduct && (operand != 2 || !spreadsLanes);
  // A tile of scattered elements takes an instruction or three for each.
  constexpr double mostScattered = 192;
  if (const Traffic &own = traffic(operand, placement);
      isProduct && own.isScattered && own.accesses > mostScattered)
    return false;
  // The two halves of a pair must be neighbours.
  return nest.pairAxis < 0 || operand == 2 ||
         (each.strides[nest.pairAxis] == 1 && !tile.variesAlongLanes(each));
}

void TileCost::forEachEstimate(
    function_ref<void(Placements, double)> visit) const {
  size_t out = nest.ins().size();
  std::array<SmallVector<std::pair<Placement, double>, 3>, 3> options;
  for (auto [number, operand] : llvm::enumerate(nest.operands))
    for (Placement placement :
         {Placement::InPlace, Placement::Staged, Placement::Packed}) {
      if (!canPlace(number, placement))
        continue;
      Work work;
      if (placement == Placement::Packed)
        countPacking(work);
      // Blocks overlap, so an operand is staged more than once.
      constexpr double usualCopies = 1.5;
      if (placement == Placement::Staged)
        countCopies(work, operand, nest.extents, usualCopies);
      if (number == out)
        countEnds(work, placement, 1);
      options[number].emplace_back(placement, machineOf(nest).cyclesOf(work));
    }
  for (auto [lhs, lhsCycles] : options[0])
    for (auto [second, secondCycles] : options[1]) {
      Work work;
      countIterations(work, {lhs, second}, {1, 1});
      double cycles = lhsCycles + secondCycles + machineOf(nest).cyclesOf(work);
      if (out == 1)
        visit({lhs, second}, cycles);
      for (auto [third, thirdCycles] : options[2])
        visit({lhs, second, third}, cycles + thirdCycles);
    }
}

double TileCost::estimate() const {
  double best = INFINITY;
  forEachEstimate(
      [&](Placements, double cycles) { best = std::min(best, cycles); });
  return best;
}

SmallVector<Placements, 4> TileCost::promisingPlacements() const {
  SmallVector<std::pair<double, Placements>, 12> all;
  forEachEstimate([&](Placements placements, double cycles) {
    all.emplace_back(cycles, placements);
  });
  llvm::sort(all);
  SmallVector<Placements, 4> promising;
  // The estimates are rough, so a few that are somewhat worse stay in the race.
  constexpr size_t mostKept = 4;
  constexpr double worstKept = 1.3;
  for (auto [cycles, placements] : ArrayRef(all).take_front(mostKept))
    if (cycles <= worstKept * all.front().first)
      promising.push_back(placements);
  // Only blocks show whether an input crowds the cache where it lies.
  Placements copied = promising.front();
  for (size_t input : llvm::seq(nest.ins().size()))
    if (copied[input] == Placement::InPlace &&
        canPlace(input, Placement::Staged))
      copied[input] = Placement::Staged;
  if (!llvm::is_contained(promising, copied))
    promising.push_back(copied);
  return promising;
}

bool TileCost::splitsBorders(const Placements &placements) const {
  // A masked store after this many terms costs too little for a second body.
  constexpr double termsThatHideMask = 16;
  for (auto [number, operand] : llvm::enumerate(nest.operands)) {
    double share = borderShare(operand);
    bool isCheap = &operand == &nest.out() && nest.target.getMasks() &&
                   iterations * terms > termsThatHideMask * double(tile.sums);
    if (placements[number] == Placement::InPlace && share > 0 && share < 1 &&
        !isCheap)
      return true;
  }
  return false;
}

} // namespace opsmith::schedule
