#include "compiler/schedule/cpu/BlockCost.h"

#include "compiler/schedule/cpu/Memory.h"

using namespace mlir;

namespace opsmith::schedule {
namespace {

class BlockCost {
public:
  BlockCost(Plan &plan, const TileCost &cost);
  void price(double workspaceBytes);

private:
  double bytesOf(const Operand &operand, const Sizes &box) const {
    return operand.elements(box) * double(nest.laneBytes);
  }
  /// What a block takes of the second level where it lies.
  double roomInPlace(const Operand &operand) const {
    return bytesOf(operand, box) * crowding(nest, operand, box);
  }
  double repeats(const Operand &in, const Sizes &outer,
                 const Sizes &inner) const;
  void measureFootprint();
  double fetchesOf(const Operand &operand, Placement placement) const;
  double newShare(const Operand &in) const;
  void countOperand(size_t number);
  void countTornStores();
  double affordableParts(double partBytes) const;
  double cutInto(double parts, Sizes &task) const;
  void cutSum(double workspaceBytes);

  Plan &plan;
  const TileCost &cost;
  const LoopNest &nest;
  const Sizes &box, &tile;
  Placements placements;
  double l1, l2;
  /// The blocks of the output, and the chunks of each sum.
  double blocks = 1, chunks = 1;
  /// What one register tile reads in a chunk.
  Sizes panel;
  /// Bytes that a block keeps in cache, in scratch, and in the inputs' panels.
  double footprint = 0, scratch = 0, panels = 0;
  Work work;
};

} // namespace

BlockCost::BlockCost(Plan &plan, const TileCost &cost)
    : plan(plan), cost(cost), nest(cost.nest), box(plan.block),
      tile(plan.tile.sizes), placements(plan.placements),
      l1(double(nest.target.getL1Bytes())),
      l2(double(nest.target.getL2Bytes())), panel(tile) {
  double tileTerms = cost.terms;
  for (int axis : llvm::seq(nest.rank())) {
    auto count = double(tilesOf(nest.extents[axis], box[axis]));
    (nest.isSummed(axis) ? chunks : blocks) *= count;
    if (!nest.isSummed(axis))
      continue;
    panel[axis] = box[axis];
    tileTerms *= double(tilesOf(box[axis], tile[axis]));
  }
  if (chunks > 1 || nest.form.outs.size() > 1)
    placements[nest.ins().size()] = Placement::Staged;
  // Short tiles wait for memory whatever is done.
  plan.prefetches = !nest.fitsCores() && tileTerms >= 400;
}

/// How often an input is used again at once, by loops that it does not vary
/// along.
double BlockCost::repeats(const Operand &in, const Sizes &outer,
                          const Sizes &inner) const {
  double count = 1;
  for (int axis : llvm::reverse(plan.order)) {
    if (nest.isSummed(axis) || outer[axis] <= inner[axis])
      continue;
    if (in.uses(axis))
      break;
    count *= double(tilesOf(outer[axis], inner[axis]));
  }
  return count;
}

void BlockCost::measureFootprint() {
  for (auto [operand, placement] : llvm::zip(nest.operands, placements)) {
    double bytes = bytesOf(operand, box);
    bool isOut = &operand == &nest.out();
    double once = isOut ? 0 : bytesOf(operand, panel);
    panels += once * (placement == Placement::InPlace
                          ? crowding(nest, operand, panel, Cache::First)
                          : 1);
    if (placement == Placement::Staged) {
      scratch += bytes;
      footprint += bytes;
    } else if (llvm::all_of(plan.order, [&](int axis) {
                 return operand.uses(axis) || box[axis] <= tile[axis] || isOut;
               })) {
      // What is used only once need not stay.
      footprint += std::min(once, l2 / 4);
    } else {
      footprint +=
          placement == Placement::InPlace ? roomInPlace(operand) : bytes;
    }
  }
}

/// How many times a block of an input comes from beyond the second level.
double BlockCost::fetchesOf(const Operand &operand, Placement placement) const {
  double distinct = 1;
  for (int axis : llvm::seq(nest.rank()))
    if (operand.uses(axis))
      distinct *= double(tilesOf(nest.extents[axis], box[axis]));
  if (&operand == &nest.out() || operand.bytes + footprint < 0.8 * l2)
    return nest.fitsCores() ? 0 : distinct;
  // Some of what the next block uses again has been pushed out.
  double again = chunks == 1 ? repeats(operand, nest.extents, box) : 1;
  double kept = placement == Placement::Packed ? 0 : roomInPlace(operand);
  double lost = std::min(std::max(footprint, kept) / l2 / 2, 1.0);
  return blocks * chunks / again * (1 + (again - 1) * lost);
}

/// The share of a block of an input that the block before it did not read.
double BlockCost::newShare(const Operand &in) const {
  for (int axis : llvm::reverse(plan.order)) {
    if (box[axis] >= nest.extents[axis])
      continue;
    Sizes both = box;
    both[axis] *= 2;
    return in.uses(axis) && both[axis] <= nest.extents[axis]
               ? in.elements(both) / in.elements(box) - 1
               : 1;
  }
  return 1;
}

void BlockCost::countOperand(size_t number) {
  const Operand &operand = nest.operands[number];
  bool isOut = &operand == &nest.out();
  Placement placement = placements[number];
  double fetches = fetchesOf(operand, placement),
         lines = bytesOf(operand, box) / lineBytes;
  double far = nest.farShare(operand.bytes, fetches * operand.elements(box) *
                                                double(operand.elementBytes));
  if (placement == Placement::Packed) {
    // Only the tiles that meet a panel first can hide its way from memory.
    Work fetching;
    countFetches(fetching, Reach::Packed, fetches * lines, 0, far);
    double hidden = cost.tiles * cost.iterations * cost.terms / 2 /
                    repeats(operand, box, tile);
    fetching[Cost::Exposed] =
        std::max(fetchCycles(fetching, nest) - hidden, 0.0);
    work.add(fetching);
    return;
  }
  bool isCopied = placement == Placement::Staged;
  // Tiles whose windows overlap share nothing, if each one's outgrows the
  // cache.
  if (!isOut && !isCopied && bytesOf(operand, panel) > l2 / 2) {
    double tiles = 1;
    for (int axis : llvm::seq(nest.rank()))
      tiles *= double(tilesOf(box[axis], panel[axis]));
    fetches *= tiles * operand.elements(panel) / operand.elements(box);
  }
  double room = footprint + roomInPlace(operand);
  if (!isOut)
    fetches *= std::lerp(newShare(operand), 1.0, std::min(room / l2, 1.0));
  countFetches(work,
               isOut      ? Reach::Written
               : isCopied ? Reach::Copied
                          : Reach::InPlace,
               operand, box, fetches, far, plan.prefetches);
  if (plan.prefetches || isCopied)
    countCrowding(work, nest, fetches * lines,
                  plan.prefetches ? room : std::max(room, l2), far);
  if (!isCopied)
    return;
  double visits = isOut ? blocks : blocks * chunks;
  cost.countCopies(work, operand, box, visits);
  work[Cost::CopyLine] +=
      visits * lines * std::clamp(footprint / l1 - 0.5, 0.0, 1.0);
}

/// A tile that writes a part of each line may come back for the rest late.
void BlockCost::countTornStores() {
  const Operand &out = nest.out();
  auto used = double(out.runLength(tile) * out.elementBytes);
  auto inner = llvm::reverse(plan.order);
  auto next = llvm::find_if(inner, [&](int axis) {
    return out.uses(axis) && nest.extents[axis] > tile[axis] &&
           (box[axis] > tile[axis] || blocks * 2 > cost.tiles);
  });
  if (used < 2 * lineBytes && next != inner.end() &&
      out.strides[*next] * tile[*next] * out.elementBytes > 2 * lineBytes)
    work[Cost::TornStore] += out.bytes / used;
}

/// Short tasks keep the cores even, and a gradient beside another that reads
/// the same data. But a packed filter is best read from end to end.
double BlockCost::affordableParts(double partBytes) const {
  constexpr double spareShare = 0.02, cyclesPerByte = 0.25,
                   cyclesPerTask = 2000;
  if (nest.weights())
    return 1;
  double spareBytes =
      std::max(nest.bytes / 16, double(nest.target.getL3Bytes()) / 2);
  return std::min(spareBytes / std::max(partBytes, 1.0),
                  spareShare * machineOf(nest).cyclesOf(work) /
                      (partBytes * cyclesPerByte + blocks * cyclesPerTask));
}

/// Cuts the sum along the slowest axes of the first input, so that the tasks go
/// through it in order. Returns how many of the longest parts make up the sum.
double BlockCost::cutInto(double parts, Sizes &task) const {
  double made = 1;
  for (int axis : llvm::seq(nest.rank()))
    task[axis] = nest.isSummed(axis) ? 0 : box[axis];
  for (int axis : llvm::reverse(nest.ins().front().fastest)) {
    int64_t count = tilesOf(nest.extents[axis], box[axis]);
    if (!nest.isSummed(axis) || count == 1 || made >= parts)
      continue;
    int64_t each = std::max<int64_t>(int64_t(double(count) * made / parts), 1);
    task[axis] = box[axis] * each;
    made *= double(count) / double(each);
  }
  return made;
}

/// Cutting the sum gives more tasks, at the price of adding up the parts.
void BlockCost::cutSum(double workspaceBytes) {
  double partBytes =
      cost.spreadsLanes
          ? cost.tiles * double(plan.tile.sums * nest.width * nest.laneBytes)
          : nest.out().bytes;
  // A running sum of many chunks would lose accuracy.
  double fewest = std::ceil(chunks / 2048);
  double forCores = std::ceil(2 * double(nest.target.getCores()) / blocks);
  double tried = 0;
  Sizes task = box;
  for (double wanted : {fewest, forCores, affordableParts(partBytes)}) {
    if (std::min(wanted, chunks) <= tried)
      continue;
    double parts = tried = cutInto(wanted, task);
    double bytes = parts > 1 || cost.spreadsLanes ? parts * partBytes : 0;
    bool isOpen = llvm::any_of(llvm::seq(nest.rank()), [&](int axis) {
      return nest.isSummed(axis) && nest.isOpen(axis) && task[axis];
    });
    if (bytes > workspaceBytes || (isOpen && partBytes > l1))
      continue;
    Work whole = work;
    whole[Cost::Task] += blocks * parts;
    countPartialSums(whole, nest, bytes);
    double cycles = machineOf(nest).cyclesOf(whole),
           total = machineOf(nest).onAllCores(nest.target.getCores(), cycles,
                                              blocks * parts);
    if (total < plan.cycles) {
      plan.cycles = total;
      plan.task = task;
      plan.taskCycles = cycles / (blocks * parts);
      plan.work = whole;
    }
  }
}

void BlockCost::price(double workspaceBytes) {
  plan.cycles = INFINITY;
  measureFootprint();
  size_t out = nest.ins().size();
  bool packs = placements[1] == Placement::Packed;
  workspaceBytes -= scratch * double(nest.target.getCores());
  if (packs && !nest.weights().getConstant())
    workspaceBytes -= bytesOf(nest.ins().back(), nest.extents);
  if (footprint > 0.8 * l2 || workspaceBytes < 0)
    return;

  std::array<double, 2> misses{};
  for (auto [in, share] : llvm::zip(nest.ins(), misses))
    share = footprint < 0.8 * l1 ? 0
            : panels < 0.8 * l1  ? 1 / repeats(in, box, tile)
                                 : 1;
  cost.countIterations(work, placements, misses);
  cost.countEnds(work, placements[out], chunks > 1 ? 2 * chunks : 1);
  for (size_t number : llvm::seq(out + 1))
    countOperand(number);
  if (placements[out] == Placement::InPlace && !cost.spreadsLanes)
    countTornStores();
  countExposure(work, nest);
  if (packs)
    cost.countPacking(work);
  cutSum(workspaceBytes);
}

void price(Plan &plan, const TileCost &tile, double workspaceBytes) {
  BlockCost(plan, tile).price(workspaceBytes);
}

} // namespace opsmith::schedule
