// Finds a schedule for a reduce: first the promising register tiles, then the
// placements, loop order and blocks that suit each.
#include "codegen/passes/AlignPhases.h"
#include "compiler/schedule/cpu/BlockCost.h"
#include "compiler/schedule/cpu/Search.h"

#include <deque>

using namespace mlir;

namespace opsmith::schedule {

using codegen::Form;

/// Terms of one running sum: few enough to keep its error small.
static constexpr int64_t mostChainedTerms = 8192, usualChunkTerms = 256;

/// Groups first, then the axes of one input, those of the other, and the sum.
static AxisList loopOrder(const LoopNest &nest, const RegisterTile &tile,
                          bool lhsOutside) {
  int innermost = nest.pairAxis >= 0 ? nest.pairAxis : longestSum(nest, tile);
  auto key = [&](int axis) {
    if (nest.isSummed(axis))
      return std::pair<int, int64_t>(3, axis == innermost);
    bool lhs = nest.ins().front().uses(axis),
         rhs = nest.ins().back().uses(axis);
    return std::pair(lhs && rhs          ? 0
                     : lhs == lhsOutside ? 1
                                         : 2,
                     -nest.out().strides[axis]);
  };
  auto order = llvm::to_vector<8>(llvm::seq(nest.rank()));
  llvm::stable_sort(order,
                    [&](int lhs, int rhs) { return key(lhs) < key(rhs); });
  // Groups that lie side by side in memory are best visited side by side.
  if (const AxisList &fastest = nest.out().fastest;
      !order.empty() && key(order.front()).first == 0 &&
      nest.ins().size() == 2 &&
      llvm::is_contained(ArrayRef(fastest).take_front(2), order.front()) &&
      lhsOutside)
    std::rotate(order.begin(), order.begin() + 1,
                order.begin() + fastest.size());
  return order;
}

namespace {

/// Grows a block from one register tile, along the axis that gains most.
class BlockSearch {
public:
  BlockSearch(const LoopNest &nest, const TileCost &cost, double workspaceBytes)
      : nest(nest), cost(cost), workspaceBytes(workspaceBytes) {}

  Plan run(Plan plan, int64_t chunkTerms) const;

private:
  int64_t grown(const Plan &plan, int axis) const;
  int64_t chainedTerms(const Plan &plan) const;

  const LoopNest &nest;
  const TileCost &cost;
  double workspaceBytes;
};

} // namespace

/// About twice the block, and as even a share of the axis as tiles allow.
int64_t BlockSearch::grown(const Plan &plan, int axis) const {
  int64_t unit = plan.tile.sizes[axis];
  int64_t tiles = tilesOf(nest.extents[axis], unit);
  int64_t blocks = tilesOf(tiles, plan.block[axis] / unit);
  return unit * tilesOf(tiles, tilesOf(blocks, 2));
}

int64_t BlockSearch::chainedTerms(const Plan &plan) const {
  int64_t terms = 1;
  for (int axis : llvm::seq(nest.rank()))
    if (nest.isSummed(axis))
      terms *=
          plan.block[axis] / (plan.tile.isLane(axis)
                                  ? std::min(plan.tile.sizes[axis], nest.width)
                                  : 1);
  return terms;
}

Plan BlockSearch::run(Plan plan, int64_t chunkTerms) const {
  plan.block = plan.tile.sizes;
  AxisList summed;
  llvm::copy_if(llvm::reverse(plan.order), std::back_inserter(summed),
                [&](int axis) { return nest.isSummed(axis); });
  // A filter's short axes first: they are taps, whose windows share elements.
  if (nest.weights())
    std::ranges::stable_partition(
        summed, [&](int axis) { return nest.extents[axis] <= 7; });
  for (int axis : summed)
    while (plan.block[axis] < nest.extents[axis] &&
           2 * chainedTerms(plan) <= chunkTerms)
      plan.block[axis] = grown(plan, axis);
  price(plan, cost, workspaceBytes);

  // Go on through small losses, since a gain may need two doublings.
  Plan best = plan;
  while (plan.cycles < 1.05 * best.cycles) {
    Plan trial = plan, next;
    for (int axis : llvm::reverse(plan.order)) {
      if (plan.block[axis] >= nest.extents[axis])
        continue;
      trial.block[axis] = grown(plan, axis);
      if (chainedTerms(trial) <= mostChainedTerms) {
        price(trial, cost, workspaceBytes);
        if (trial.cycles < next.cycles)
          next = trial;
      }
      trial.block[axis] = plan.block[axis];
    }
    plan = std::move(next);
    if (plan.cycles < best.cycles)
      best = plan;
  }
  return best;
}

static SmallVector<Plan, 0> plansFor(const LoopNest &nest,
                                     const RegisterTile &tile,
                                     double workspaceBytes) {
  TileCost cost(nest, tile);
  BlockSearch search(nest, cost, workspaceBytes);
  double terms = 1;
  for (int axis : llvm::seq(nest.rank()))
    terms *= nest.isSummed(axis) ? double(nest.extents[axis]) : 1;
  bool canChunk = nest.form.combiner == ops::Combiner::Fma ||
                  nest.form.combiner == ops::Combiner::Add;

  SmallVector<Plan, 0> plans;
  for (Placements placements : cost.promisingPlacements())
    for (bool lhsOutside : {false, true}) {
      if (lhsOutside && nest.ins().size() == 1)
        continue;
      Plan start{tile, placements, loopOrder(nest, tile, lhsOutside)};
      if (terms <= mostChainedTerms || !canChunk)
        plans.push_back(search.run(start, INT64_MAX));
      if (terms > 2 * usualChunkTerms && canChunk)
        plans.push_back(search.run(start, usualChunkTerms));
    }
  return plans;
}

/// For when nothing fits the caches or the workspace: it uses no memory at all.
static Plan planInPlace(const LoopNest &nest, const RegisterTile &tile) {
  Plan plan{tile, {}, loopOrder(nest, tile, false), tile.sizes, tile.sizes};
  for (int axis : llvm::seq(nest.rank()))
    if (nest.isSummed(axis)) {
      plan.block[axis] = nest.extents[axis];
      plan.task[axis] = 0;
    }
  TileCost cost(nest, tile);
  plan.taskCycles = cost.estimate() / cost.tiles;
  return plan;
}

static Form applyPlan(Form form, const LoopNest &nest, const Plan &plan) {
  size_t out = nest.ins().size();
  for (auto [number, axis] : llvm::enumerate(form.axes)) {
    int64_t block = plan.block[number], extent = nest.extents[number];
    axis.registers = plan.tile.sizes[number];
    axis.aligned = nest.form.axes[number].aligned;
    if (axis.inRegisters() && plan.tile.isLane(int(number)))
      axis.lane =
          int(llvm::find(plan.tile.lanes, number) - plan.tile.lanes.begin());
    if (block >= extent && !nest.isOpen(int(number)))
      continue;
    axis.task = plan.task[number];
    axis.block = axis.summed ? block : 0;
  }
  if (nest.pairAxis >= 0) {
    codegen::Axis &axis = form.axes[nest.pairAxis];
    axis.registers = 2;
    axis.block *= 2;
    axis.task *= 2;
    form.pairs = true;
  }
  for (auto [number, in] : llvm::enumerate(form.ins))
    in.staged = plan.placements[number] == Placement::Staged;
  form.outs.front().staged =
      plan.placements[out] == Placement::Staged || form.outs.size() > 1;
  form.packed = out == 2 && plan.placements[1] == Placement::Packed;
  form.width = nest.width;
  form.prefetch = plan.prefetches;
  form.splitBorders = TileCost(nest, plan.tile).splitsBorders(plan.placements);
  form.stream = nest.streamsOutput();
  form.nanoseconds = machineOf(nest).nanosecondsOf(plan.taskCycles);
  form.permuteAxes(plan.order);
  return form;
}

/// The form as it is, and with its phases aligned: all, or all but the fastest,
/// which may then join the lanes.
static SmallVector<Form, 0> variantsOf(const Form &form) {
  SmallVector<Form, 0> variants{form};
  Form aligned = form;
  for (int axis : llvm::seq(form.rank())) {
    if (!codegen::alignPhase(aligned, axis))
      continue;
    aligned.axes[axis].aligned = true;
    if (variants.size() == 3)
      variants.erase(variants.begin() + 1);
    variants.push_back(aligned);
  }
  return variants;
}

/// The summed axis along which bfloat16 inputs might go in pairs, or -1.
static int findPairAxis(const LoopNest &nest) {
  if (!nest.target.getBf16Dot() || nest.ins().size() != 2 ||
      !nest.form.ins[0].element.isBF16())
    return -1;
  int axis = longestSum(nest, {Sizes(nest.rank(), 1)});
  bool isExact =
      axis >= 0 &&
      llvm::any_of(nest.form.ins[1].dims, [&](const codegen::Dim &dim) {
        return dim.isChecked() && dim.coefficients[axis] != 0;
      });
  return isExact ? -1 : axis;
}

SmallVector<Candidate, 0> rankSums(const Form &form, const Limits &limits,
                                   size_t effort) {
  struct Choice {
    const LoopNest *nest;
    RegisterTile tile;
    double estimate;
  };
  SmallVector<Form, 0> variants = variantsOf(form);
  std::deque<LoopNest> nests;
  SmallVector<Choice, 0> choices;
  for (const Form &variant : variants) {
    const LoopNest &plain = nests.emplace_back(variant, limits.target);
    if (int axis = findPairAxis(plain); axis >= 0)
      nests.emplace_back(plain).pairUp(axis);
  }
  for (const LoopNest &nest : nests) {
    size_t first = choices.size();
    forEachRegisterTile(nest, [&](const RegisterTile &tile) {
      if (nest.pairAxis >= 0 && tile.sizes[nest.pairAxis] > 1)
        return;
      Choice choice{&nest, tile, TileCost(nest, tile).estimate()};
      // Tiles of the same lanes and vectors are so alike that one stands for
      // all.
      auto *twin = std::find_if(choices.begin() + first, choices.end(),
                                [&](const Choice &other) {
                                  return other.tile.lanes == tile.lanes &&
                                         other.tile.vectors == tile.vectors;
                                });
      if (twin == choices.end())
        choices.push_back(choice);
      else if (choice.estimate < twin->estimate)
        *twin = choice;
    });
  }
  llvm::stable_sort(choices, [](const Choice &lhs, const Choice &rhs) {
    return lhs.estimate < rhs.estimate;
  });

  SmallVector<std::pair<const LoopNest *, Plan>, 0> plans;
  // Finer choices cannot matter much to a kernel of a few microseconds.
  size_t tried = choices.front().estimate < 1e5 ? tilesOf(effort, 4) : effort;
  for (const Choice &choice : ArrayRef(choices).take_front(tried))
    for (Plan &plan :
         plansFor(*choice.nest, choice.tile, limits.workspaceBytes))
      if (std::isfinite(plan.cycles))
        plans.emplace_back(choice.nest, std::move(plan));
  if (plans.empty()) {
    const Choice &choice = *llvm::find_if(choices, [&](const Choice &each) {
      return each.nest == &nests.front() &&
             llvm::none_of(each.tile.lanes,
                           [&](int axis) { return each.nest->isSummed(axis); });
    });
    plans.emplace_back(choice.nest, planInPlace(*choice.nest, choice.tile));
  }
  llvm::stable_sort(plans, [](const auto &lhs, const auto &rhs) {
    return lhs.second.cycles < rhs.second.cycles;
  });
  SmallVector<Candidate, 0> candidates;
  for (const auto &[nest, plan] :
       ArrayRef(plans).take_front(effort * effort / 16 + 1))
    candidates.push_back(
        {applyPlan(form, *nest, plan), plan.cycles, plan.work});
  // A form with a gate and no schedule is the direct twin of a Toom-Cook sum.
  if (limits.allowsToomCook && !form.gate)
    candidates.append(rankToomCook(form, limits, effort / 4));
  llvm::stable_sort(candidates, [](const Candidate &lhs, const Candidate &rhs) {
    return lhs.cycles < rhs.cycles;
  });
  return candidates;
}

} // namespace opsmith::schedule
