#include "codegen/cpu/Passes.h"
#include "codegen/form/Form.h"
#include "dialect/Extents.h"

#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;

namespace opsmith::codegen {

#define GEN_PASS_DEF_INTERLEAVESTEPS
#include "codegen/cpu/Passes.h.inc"

using Steps = SmallVector<ops::TasksOp, 3>;

/// Puts each step in the first group after those whose temporaries it uses.
static SmallVector<Steps> groupSteps(func::FuncOp function) {
  SmallVector<Steps> groups;
  DenseMap<Value, size_t> readyAt;
  for (ops::TasksOp step : function.getOps<ops::TasksOp>()) {
    if (step.getFills())
      continue;
    SmallVector<Value> temporaries;
    size_t group = 0;
    visitUsedValuesDefinedAbove(step.getRegion(), [&](OpOperand *use) {
      if (!use->get().getDefiningOp<ops::TemporaryOp>())
        return;
      temporaries.push_back(use->get());
      group = std::max(group, readyAt.lookup(use->get()));
    });
    for (Value temporary : temporaries)
      readyAt[temporary] = group + 1;
    groups.resize(std::max(groups.size(), group + 1));
    groups[group].push_back(step);
  }
  return groups;
}

/// A round has one of the longest tasks, and then an equal share of each other
/// step. So the steps go through what they all read together, any stretch of
/// the tasks is as much work as another, and the last ones are short.
static void interleave(IndexBuilder &builder, Steps steps) {
  llvm::stable_sort(steps, [](ops::TasksOp lhs, ops::TasksOp rhs) {
    return lhs.getNanoseconds() > rhs.getNanoseconds();
  });
  Index rounds = max(builder.index(steps.front().getCount()), 1);
  Index places, nanoseconds;
  for (ops::TasksOp step : steps) {
    Index count = builder.index(step.getCount());
    places += ceilDiv(count, rounds);
    nanoseconds += Index(std::max<int64_t>(typicalValue(count), 1)) *
                   int64_t(step.getNanoseconds());
  }
  Index total = rounds * places;
  Index task = openStep(builder, total,
                        nanoseconds.constant() /
                            std::max<int64_t>(typicalValue(total), 1));
  Index round = floorDiv(task, max(places, 1)), place = task - round * places;
  for (ops::TasksOp step : steps) {
    Index count = builder.index(step.getCount());
    Index first = ceilDiv(round * count, rounds),
          end = ceilDiv((round + 1) * count, rounds);
    inlineTasks(builder, step, first + max(place, 0),
                min(first + place + 1, end));
    place = place - ceilDiv(count, rounds);
    step.erase();
  }
}

namespace {
struct InterleaveSteps : impl::InterleaveStepsBase<InterleaveSteps> {
  void runOnOperation() override {
    Block &entry = getOperation().front();
    IndexBuilder builder(entry);
    for (const Steps &steps : groupSteps(getOperation())) {
      builder.setInsertionPoint(entry.getTerminator());
      if (steps.size() > 1)
        interleave(builder, steps);
      else
        steps.front()->moveBefore(entry.getTerminator());
    }
  }
};
} // namespace

} // namespace opsmith::codegen
