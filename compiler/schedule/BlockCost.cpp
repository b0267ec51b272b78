#include "compiler/schedule/BlockCost.h"

#include "compiler/schedule/Memory.h"

using namespace mlir;

namespace opsmith::schedule {
namespace {

class BlockCost {
public:
  BlockCost(Plan &plan, const TileCost &cost);
  void price(double workspaceBytes);

private:
  double bytesOf(const Operand &operand, const Sizes &box) const {
    return operand.elements(box) * double(problem.laneBytes);
  }
  double repeats(const Operand &in, const Sizes &outer,
                 const Sizes &inner) const;
  void measureFootprint();
  double fetchesOf(const Operand &operand) const;
  void countOperand(size_t number);
  void countTornStores();
  void cutSum(double workspaceBytes);

  Plan &plan;
  const TileCost &cost;
  const Problem &problem;
  const Sizes &box, &tile;
  Placements placements;
  double l1, l2;
  /// The blocks of the output, the chunks of each sum, and those along
  /// `partAxis`.
  double blocks = 1, chunks = 1, mostParts = 1;
  /// What one register tile reads in a chunk.
  Sizes panel;
  /// Bytes that a block keeps in cache, in scratch, and in the inputs' panels.
  double footprint = 0, scratch = 0, panels = 0;
  Work work;
};

} // namespace

BlockCost::BlockCost(Plan &plan, const TileCost &cost)
    : plan(plan), cost(cost), problem(cost.problem), box(plan.block),
      tile(plan.tile.sizes), placements(plan.placements),
      l1(double(problem.target.getL1Bytes())),
      l2(double(problem.target.getL2Bytes())), panel(tile) {
  double tileTerms = cost.terms;
  for (int axis : llvm::seq(problem.rank())) {
    auto count = double(tilesOf(problem.extents[axis], box[axis]));
    (problem.isSummed(axis) ? chunks : blocks) *= count;
    if (!problem.isSummed(axis))
      continue;
    panel[axis] = box[axis];
    tileTerms *= double(tilesOf(box[axis], tile[axis]));
    if (count > mostParts) {
      mostParts = count;
      plan.partAxis = axis;
    }
  }
  if (chunks > 1 || problem.form.outs.size() > 1)
    placements[problem.ins().size()] = Placement::Staged;
  // Short tiles wait for memory whatever is done.
  plan.prefetches = !problem.fitsCores() && tileTerms >= 400;
}

/// How often an input is used again at once, by loops that it does not vary
/// along.
double BlockCost::repeats(const Operand &in, const Sizes &outer,
                          const Sizes &inner) const {
  double count = 1;
  for (int axis : llvm::reverse(plan.order)) {
    if (problem.isSummed(axis) || outer[axis] <= inner[axis])
      continue;
    if (in.uses(axis))
      break;
    count *= double(tilesOf(outer[axis], inner[axis]));
  }
  return count;
}

void BlockCost::measureFootprint() {
  for (auto [operand, placement] : llvm::zip(problem.operands, placements)) {
    double bytes = bytesOf(operand, box);
    bool isOut = &operand == &problem.out();
    double once = isOut ? 0 : bytesOf(operand, panel);
    panels += once;
    if (placement == Placement::Staged) {
      scratch += bytes;
      footprint += bytes;
    } else if (llvm::all_of(plan.order, [&](int axis) {
                 return operand.uses(axis) || box[axis] <= tile[axis] || isOut;
               })) {
      // What is used only once need not stay.
      footprint += std::min(once, l2 / 4);
    } else {
      footprint += bytes * (placement == Placement::InPlace
                                ? crowding(problem, operand, box)
                                : 1);
    }
  }
}

/// How many times a block of an input comes from beyond the second level.
double BlockCost::fetchesOf(const Operand &operand) const {
  double distinct = 1;
  for (int axis : llvm::seq(problem.rank()))
    if (operand.uses(axis))
      distinct *= double(tilesOf(problem.extents[axis], box[axis]));
  if (&operand == &problem.out() || operand.bytes + footprint < 0.8 * l2)
    return problem.fitsCores() ? 0 : distinct;
  // Some of what the next block uses again has been pushed out.
  double again = chunks == 1 ? repeats(operand, problem.extents, box) : 1;
  return blocks * chunks / again * (1 + (again - 1) * footprint / l2 / 2);
}

void BlockCost::countOperand(size_t number) {
  const Operand &operand = problem.operands[number];
  bool isOut = &operand == &problem.out();
  Placement placement = placements[number];
  double fetches = fetchesOf(operand),
         lines = bytesOf(operand, box) / lineBytes;
  double far =
      problem.farShare(operand.bytes, fetches * operand.elements(box) *
                                          double(operand.elementBytes));
  if (placement == Placement::Packed) {
    // Only the tiles that meet a panel first can hide its way from memory.
    Work fetching;
    countFetches(fetching, Reach::Packed, fetches * lines, 0, far);
    double hidden =
        cost.tiles * cost.steps * cost.terms / 2 / repeats(operand, box, tile);
    fetching[Cost::Exposed] = std::max(fetchCycles(fetching) - hidden, 0.0);
    work.add(fetching);
    return;
  }
  bool isCopied = placement == Placement::Staged;
  // Tiles whose windows overlap share nothing, if each one's outgrows the
  // cache.
  if (!isOut && !isCopied && bytesOf(operand, panel) > l2 / 2) {
    double tiles = 1;
    for (int axis : llvm::seq(problem.rank()))
      tiles *= double(tilesOf(box[axis], panel[axis]));
    fetches *= tiles * operand.elements(panel) / operand.elements(box);
  }
  countFetches(work,
               isOut      ? Reach::Written
               : isCopied ? Reach::Copied
                          : Reach::InPlace,
               operand, box, fetches, far);
  double room =
      footprint + bytesOf(operand, box) * crowding(problem, operand, box);
  work[Cost::Crowded] +=
      fetches * lines * (0.3 + far) *
      (plan.prefetches ? std::min(room / l2, 1.0) : double(isCopied));
  if (!isCopied)
    return;
  double visits = isOut ? blocks : blocks * chunks;
  cost.countCopies(work, operand, box, visits);
  work[Cost::CopyLine] +=
      visits * lines * std::clamp(footprint / l1 - 0.5, 0.0, 1.0);
}

/// A tile that writes a part of each line may come back for the rest late.
void BlockCost::countTornStores() {
  const Operand &out = problem.out();
  auto used = double(out.runLength(tile) * out.elementBytes);
  auto inner = llvm::reverse(plan.order);
  auto next = llvm::find_if(inner, [&](int axis) {
    return out.uses(axis) && problem.extents[axis] > tile[axis] &&
           (box[axis] > tile[axis] || blocks * 2 > cost.tiles);
  });
  if (used < 2 * lineBytes && next != inner.end() &&
      out.strides[*next] * tile[*next] * out.elementBytes > 2 * lineBytes)
    work[Cost::TornStore] += out.bytes / used;
}

/// Cutting the sum gives more tasks, at the price of adding up the parts.
void BlockCost::cutSum(double workspaceBytes) {
  double partBytes = cost.spreadsLanes
                         ? cost.tiles * double(plan.tile.sums * problem.width *
                                               problem.laneBytes)
                         : problem.out().bytes;
  double wanted = std::ceil(2 * double(problem.target.getCores()) / blocks);
  // A running sum of many chunks would lose accuracy.
  double fewest = std::min(mostParts, std::ceil(chunks / 2048));
  for (double parts : {fewest, std::clamp(wanted, fewest, mostParts)}) {
    double bytes = parts > 1 || cost.spreadsLanes ? parts * partBytes : 0;
    if (bytes > workspaceBytes ||
        (parts > 1 && problem.isOpen(plan.partAxis) && partBytes > l1))
      continue;
    Work whole = work;
    whole[Cost::Task] += blocks * parts;
    countPartialSums(whole, problem, bytes);
    double cycles = whole.cycles(),
           total = onAllCores(problem, cycles, blocks * parts);
    if (total < plan.cycles) {
      plan.cycles = total;
      plan.parts = int64_t(parts);
      plan.taskCycles = cycles / (blocks * parts);
      plan.work = whole;
    }
  }
}

void BlockCost::price(double workspaceBytes) {
  plan.cycles = INFINITY;
  measureFootprint();
  size_t out = problem.ins().size();
  bool packs = placements[1] == Placement::Packed;
  workspaceBytes -= scratch * double(problem.target.getCores());
  if (packs && !problem.weights().getConstant())
    workspaceBytes -= bytesOf(problem.ins().back(), problem.extents);
  if (footprint > 0.8 * l2 || workspaceBytes < 0)
    return;

  std::array<double, 2> misses{};
  for (auto [in, share] : llvm::zip(problem.ins(), misses))
    share = footprint < 0.8 * l1 ? 0
            : panels < 0.8 * l1  ? 1 / repeats(in, box, tile)
                                 : 1;
  cost.countSteps(work, placements, misses);
  cost.countEnds(work, placements[out], chunks > 1 ? 2 * chunks : 1);
  for (size_t number : llvm::seq(out + 1))
    countOperand(number);
  if (placements[out] == Placement::InPlace && !cost.spreadsLanes)
    countTornStores();
  countExposure(work);
  if (packs)
    cost.countPacking(work);
  cutSum(workspaceBytes);
}

void price(Plan &plan, const TileCost &tile, double workspaceBytes) {
  BlockCost(plan, tile).price(workspaceBytes);
}

} // namespace opsmith::schedule
