#include "compiler/schedule/cpu/ToomCookCost.h"

#include "codegen/cpu/toomcook/Guard.h"
#include "compiler/schedule/cpu/Memory.h"
#include "compiler/schedule/cpu/TileCost.h"

using namespace mlir;

namespace opsmith::schedule {

namespace {
/// Measured errors, as a product of a factor for each transform and the root of
/// the count of terms.
struct ErrorModel {
  /// By the transform's points.
  std::array<double, codegen::mostToomCookPoints + 1> growth;
  /// The product that float32's bound leaves room for.
  double most;
};
} // namespace

static constexpr ErrorModel convolutionErrors{
    {1, 1, 1, 1.1, 1.4, 2.1, 2.9, 4.5, 6}, 300};
/// A large mean of the second input swells some points far more than the rest.
static constexpr ErrorModel filterErrors{
    {1, 1, 1, 1.6, 2.5, 4.7, 4.4, 6.5, 8.8}, 450};

namespace {

class ToomCookCost {
public:
  ToomCookCost(ToomCookPlan &plan, const LoopNest &nest,
               const codegen::WindowRoles &roles);
  void price(double workspaceBytes);

private:
  void measureTiles();
  void measurePhases();
  void countTransforms(Work &work, double vectors, int64_t Cut::*side,
                       bool isWindow = false) const;
  void countMove(Work &work, const Operand &operand, int channel,
                 const Sizes &box, double fetches, bool isTorn = false) const;
  void countGuard(Work &work, double elements, double passes) const;
  Work windowWork(double fetchShare) const;
  Work thirdWork(double fetchShare) const;
  Work productWork() const;
  void countPackFetches(Work &product, double passes) const;
  Work packWork(const Work &part, double count) const;
  Work filterWork(double tasks);
  Work convolutionWork(double tasks);
  double vectorsOf(double channels) const {
    return std::ceil(channels / double(nest.width));
  }

  ToomCookPlan &plan;
  const LoopNest &nest;
  const codegen::WindowRoles &roles;
  const Operand &windows, &third, &filter;
  const ErrorModel &errors;
  double l2, vectorBytes;
  /// Of one block: its transforms, their points, and how many pieces of taps
  /// each has.
  double tiles = 1, points = 1, pieces = 1, keptShare = 1;
  double tileBlocks = 1, groups = 1, growth = 1;
  /// Phases in all and in a block, and how many sets of windows they need.
  double phases = 1, blockPhases = 1, windowSets = 1;
  /// The product's rows and their register tiles, its terms and its vectors.
  double rows = 0, rowTiles = 0, terms = 0, laneVectors = 0;
  /// Bytes of the transformed operands of a block.
  double windowBytes = 0, productBytes = 0, scratch = 0;
  /// Of the second input, if it is transformed whole.
  double packedBytes = 0;
  Sizes box;
};

} // namespace

ToomCookCost::ToomCookCost(ToomCookPlan &plan, const LoopNest &nest,
                           const codegen::WindowRoles &roles)
    : plan(plan), nest(nest), roles(roles), windows(nest.operands[0]),
      third(nest.operands[roles.findsFilter ? 1 : 2]),
      filter(nest.operands[roles.findsFilter ? 2 : 1]),
      errors(roles.findsFilter ? filterErrors : convolutionErrors),
      l2(double(nest.target.getL2Bytes())),
      vectorBytes(double(nest.width * nest.laneBytes)), box(nest.extents) {
  box[roles.windowChannel] = plan.channels;
  box[roles.laneChannel] = plan.laneBlock;
  for (int axis : llvm::seq(nest.rank())) {
    if (filter.uses(axis) && third.uses(axis) && windows.uses(axis))
      groups *= double(std::exchange(box[axis], 1));
    else if (filter.uses(axis) && !third.uses(axis) &&
             axis != roles.windowChannel &&
             llvm::none_of(plan.cuts,
                           [&](const Cut &cut) { return cut.tap == axis; }))
      pieces *= double(box[axis]);
  }
  measureTiles();
  measurePhases();

  auto tileVectors = int64_t(vectorsOf(double(plan.lanes)));
  int64_t spare =
      nest.target.getRegisters() - 1 - int64_t(!nest.target.getFma());
  rows = roles.findsFilter ? double(plan.channels) * pieces : tiles;
  rowTiles =
      std::ceil(rows / double(std::min<int64_t>(spare / tileVectors - 1, 14)));
  plan.rows = int64_t(std::ceil(rows / rowTiles));
  if (!roles.findsFilter && nest.hasOpenAxis())
    rows = rowTiles * double(plan.rows);
  terms = roles.findsFilter ? tiles : double(plan.channels) * pieces;
  laneVectors = vectorsOf(double(plan.laneBlock)) * blockPhases;
  windowBytes = (plan.joinsHalves ? 2 : 1) * points * tiles * pieces *
                vectorsOf(double(plan.channels)) * vectorBytes;
  productBytes = points * rows * laneVectors * vectorBytes;
  scratch = windowBytes + productBytes * (roles.findsFilter ? 1 : 2);
  if (roles.findsFilter && !plan.packs)
    scratch += points * tiles * laneVectors * vectorBytes;
}

void ToomCookCost::measureTiles() {
  double longest = 1;
  for (const Cut &cut : plan.cuts) {
    auto count = double(tilesOf(cut.tiles, cut.block));
    tiles *= double(cut.block);
    tileBlocks *= count;
    points *= double(cut.points());
    pieces *= double(cut.pieces);
    keptShare *= 1 - cut.shortShare / double(cut.points());
    growth *= errors.growth[cut.points()];
    box[cut.axis] = cut.block * cut.positions;
    if (count > longest) {
      longest = count;
      plan.partAxis = cut.axis;
    }
  }
  plan.parts = int64_t(longest);
}

void ToomCookCost::measurePhases() {
  for (int phase : plan.phases) {
    bool isSkewed = llvm::is_contained(plan.skewed, phase);
    phases *= double(nest.extents[phase]);
    windowSets *= isSkewed ? 2 : 1;
    box[phase] = phase != plan.phases.front()
                     ? 1
                     : box[phase] / (isSkewed && !plan.joinsHalves ? 2 : 1);
    blockPhases *= double(box[phase]);
  }
}

/// Counts the passes between `vectors` at the points and their operand.
void ToomCookCost::countTransforms(Work &work, double vectors,
                                   int64_t Cut::*side, bool isWindow) const {
  double overflow = std::clamp(scratch / l2 - 0.5, 0.0, 1.0) +
                    std::clamp(scratch / l2 / 8, 0.0, 1.0);
  work[Cost::ScratchLine] += vectors * vectorBytes / lineBytes * overflow;
  for (const Cut &cut : plan.cuts) {
    if (cut.taps == 1)
      continue;
    auto own = double(isWindow ? cut.points() : cut.*side);
    work[Cost::TransformVector] += vectors;
    work[Cost::TransformTerm] += vectors * own;
    vectors *= own / double(cut.points());
  }
}

void ToomCookCost::countMove(Work &work, const Operand &operand, int channel,
                             const Sizes &part, double fetches,
                             bool isTorn) const {
  bool transposes = operand.strides[channel] != 1,
       isOut = &operand == &nest.out();
  Sizes row = part;
  if (isTorn)
    row[plan.phases.front()] = 2;
  double elements = operand.elements(row);
  if (transposes || isOut)
    countCopy(work, nest, elements, double(operand.runLength(row)),
              (transposes ? std::log2(double(nest.width)) : 0) +
                  (operand.elementBytes < 4 ? 1.5 : 0),
              fillOf(nest, double(part[channel])));
  if (nest.fitsCores())
    return;
  double far = nest.farShare(operand.bytes, operand.bytes * fetches);
  countFetches(work,
               isOut        ? Reach::Written
               : transposes ? Reach::Copied
                            : Reach::InPlace,
               operand, row, 1, far);
  double bytes = elements * double(operand.elementBytes);
  countCrowding(work, nest, bytes / lineBytes,
                scratch + bytes * crowding(nest, operand, row), far);
}

/// A guard's pass over a vector costs about as much as a transform's.
void ToomCookCost::countGuard(Work &work, double elements,
                              double passes) const {
  work[Cost::TransformVector] += passes * elements / double(nest.width);
}

/// Of one block of windows, which is fetched `fetches` times in all.
Work ToomCookCost::windowWork(double fetches) const {
  Work work;
  countMove(work, windows, roles.windowChannel, box, fetches);
  countTransforms(work, windowBytes / vectorBytes, nullptr, /*isWindow=*/true);
  return work;
}

Work ToomCookCost::thirdWork(double fetches) const {
  Work work;
  bool isTorn = !plan.phases.empty() &&
                third.strides[plan.phases.front()] == 1 && blockPhases == 1;
  countMove(work, third, roles.laneChannel, box, fetches, isTorn);
  countTransforms(work, points * tiles * laneVectors, &Cut::positions);
  return work;
}

Work ToomCookCost::productWork() const {
  Work work;
  double vectors = vectorsOf(double(plan.lanes)),
         sums = rows / rowTiles * vectors;
  double count = points * keptShare * laneVectors / vectors * rowTiles;
  double panelBytes = terms * vectors * vectorBytes;
  double misses =
      panelBytes < 0.6 * double(nest.target.getL1Bytes()) ? 1 / rowTiles : 1;
  countLoop(
      work, nest, count * terms, sums, sums, rows / rowTiles + vectors + 2,
      vectors * vectorBytes / lineBytes * misses + (roles.findsFilter ? 1 : 0));
  work[Cost::LoopEntry] = work[Cost::Tile] = count;
  bool accumulates = roles.findsFilter && tileBlocks > 1;
  work[Cost::Store] = count * sums * (accumulates ? 2 : 1);
  // The windows come again for each block of lanes.
  work[Cost::ScratchLine] =
      ((accumulates ? 2 * productBytes : 0) + windowBytes / 4) / lineBytes *
      std::clamp(scratch / l2 - 0.3, 0.0, 1.0);
  return work;
}

/// Adds a product's reading of the pack, which is read `passes` times in all.
void ToomCookCost::countPackFetches(Work &product, double passes) const {
  if (packedBytes + scratch > 0.8 * l2)
    countFetches(product, Reach::Packed,
                 points * keptShare * terms * laneVectors * vectorBytes /
                     lineBytes,
                 0, nest.farShare(packedBytes, packedBytes * passes));
  countExposure(product, nest);
}

/// Of a step that fills the pack from `count` parts.
Work ToomCookCost::packWork(const Work &part, double count) const {
  Work work;
  work.add(part, count);
  countFetches(work, Reach::Written, packedBytes / lineBytes, 0,
               nest.farShare(packedBytes, packedBytes));
  countExposure(work, nest);
  return work;
}

Work ToomCookCost::filterWork(double wantedTasks) {
  auto channelBlocks =
      double(tilesOf(nest.extents[roles.windowChannel], plan.channels));
  auto laneBlocks =
      double(tilesOf(nest.extents[roles.laneChannel], plan.laneBlock));
  // With one block of tiles, the blocks of lanes can share their windows.
  plan.sharesWindows = tileBlocks == 1 && groups * channelBlocks >= wantedTasks;
  double blocks = groups * channelBlocks * laneBlocks;
  plan.parts =
      plan.partAxis < 0 || nest.isOpen(plan.partAxis)
          ? 1
          : std::min(plan.parts, int64_t(std::ceil(wantedTasks / blocks)));
  double windowVisits = plan.sharesWindows ? 1 : laneBlocks;
  Work product = productWork(), work;
  if (plan.packs) {
    packedBytes = groups * laneBlocks * tileBlocks * points * tiles *
                  laneVectors * vectorBytes;
    countPackFetches(product, channelBlocks);
    work.add(packWork(thirdWork(1), groups * laneBlocks * tileBlocks));
  } else {
    product.add(thirdWork(channelBlocks));
  }
  work.add(product, blocks * tileBlocks);
  work.add(windowWork(windowVisits),
           groups * channelBlocks * windowVisits * tileBlocks);
  work[Cost::Task] = groups * channelBlocks * windowVisits * double(plan.parts);
  countTransforms(work,
                  blocks * double(plan.parts) * productBytes / vectorBytes,
                  &Cut::taps);
  countCopy(work, nest, double(plan.parts) * filter.elements(nest.extents),
            double(filter.runLength(box)), 4);
  // The guard reads both inputs twice, and divides twice.
  constexpr double guardPasses = 4;
  countGuard(work,
             windows.elements(nest.extents) + third.elements(nest.extents),
             guardPasses);
  countPartialSums(work, nest,
                   plan.parts > 1 ? double(plan.parts) * filter.bytes : 0);
  return work;
}

Work ToomCookCost::convolutionWork(double wantedTasks) {
  int64_t laneTiles = tilesOf(nest.extents[roles.laneChannel], plan.lanes);
  double blocks = groups * tileBlocks,
         laneBlocks = double(laneTiles) * phases / blockPhases;
  plan.parts = std::min(laneTiles, int64_t(std::ceil(wantedTasks / blocks)));
  double windowVisits =
      windowSets / (plan.joinsHalves ? 2 : 1) * double(plan.parts);
  packedBytes =
      groups * points * terms * laneBlocks * laneVectors * vectorBytes;

  Work product = productWork(), work;
  countPackFetches(product, tileBlocks);
  product.add(thirdWork(1));
  work.add(product, blocks * laneBlocks);
  work.add(windowWork(windowVisits), blocks * windowVisits);
  work[Cost::Task] = blocks * double(plan.parts);
  countGuard(work, windows.elements(box), work[Cost::Task]);
  if (nest.weights().getConstant()) {
    packedBytes = 0;
    return work;
  }
  Work packing;
  countTransforms(packing, packedBytes / vectorBytes, &Cut::taps);
  countCopy(packing, nest, filter.elements(nest.extents), double(nest.width),
            4);
  constexpr double profilePasses = 4;
  countGuard(packing, filter.elements(nest.extents), profilePasses);
  work.add(packWork(packing, 1));
  return work;
}

void ToomCookCost::price(double workspaceBytes) {
  plan.cycles = INFINITY;
  double chain = roles.findsFilter ? tiles + tileBlocks : terms;
  if (scratch > (roles.findsFilter ? 6 : 3) * l2 ||
      growth * std::sqrt(chain) > errors.most * (nest.laneBytes > 4 ? 10 : 1))
    return;
  auto cores = double(nest.target.getCores());
  Work work =
      roles.findsFilter ? filterWork(2 * cores) : convolutionWork(2 * cores);
  double parts = roles.findsFilter && plan.parts > 1
                     ? double(plan.parts) * filter.bytes
                     : 0;
  // The direct sum of a block that the guard rejects has scratch of its own.
  double stagedWeights = roles.findsFilter
                             ? 0
                             : double(codegen::directSumTerms) * blockPhases *
                                   vectorsOf(double(plan.lanes)) * vectorBytes;
  if ((scratch + stagedWeights) * cores + parts + packedBytes > workspaceBytes)
    return;
  plan.work = work;
  plan.taskCycles = machineOf(nest).cyclesOf(work) / work[Cost::Task];
  plan.cycles = machineOf(nest).onAllCores(
      nest.target.getCores(), machineOf(nest).cyclesOf(work), work[Cost::Task]);
}

void price(ToomCookPlan &plan, const LoopNest &nest,
           const codegen::WindowRoles &roles, double workspaceBytes) {
  ToomCookCost(plan, nest, roles).price(workspaceBytes);
}

} // namespace opsmith::schedule
