#include "codegen/cpu/Passes.h"
#include "codegen/form/Form.h"
#include "dialect/Assert.h"

using namespace mlir;

namespace opsmith::codegen {

#define GEN_PASS_DEF_FUSESTEPS
#include "codegen/cpu/Passes.h.inc"

/// Room for a vector load of the last element, as all scratch memory has.
static constexpr int64_t spareElements = 64;

static void fuseSteps(func::FuncOp function, ops::InstanceOp instance) {
  auto body = llvm::to_vector(
      llvm::make_pointer_range(function.front().without_terminator()));
  IndexBuilder builder(function.front());
  builder.setInsertionPoint(function.front().getTerminator());
  Index image = openStep(builder, int64_t(instance.getCount()), 0);
  instance.replaceAllUsesWith(builder.value(image));
  Block *task = builder.getBlock();

  Index nanoseconds;
  for (Operation *op : body) {
    if (auto temporary = dyn_cast<ops::TemporaryOp>(op)) {
      Index elements = builder.index(temporary.getElements());
      OPSMITH_ASSERT(elements.isConstant());
      temporary.replaceAllUsesWith(Value(ops::ScratchOp::create(
          builder, temporary.getType(), elements.constant() + spareElements)));
      temporary.erase();
    } else if (auto step = dyn_cast<ops::TasksOp>(op);
               step && !step.getFills()) {
      Index count = builder.index(step.getCount());
      nanoseconds += count * int64_t(step.getNanoseconds());
      inlineTasks(builder, step, 0, count);
      step.erase();
    } else if (llvm::any_of(op->getOperands(), [&](Value operand) {
                 return operand.getParentBlock() == task;
               })) {
      op->moveBefore(task, task->end());
    }
  }
  cast<ops::TasksOp>(task->getParentOp())
      .setNanoseconds(nanoseconds.constant());
  instance.erase();
}

namespace {
struct FuseSteps : impl::FuseStepsBase<FuseSteps> {
  void runOnOperation() override {
    auto instances = getOperation().getOps<ops::InstanceOp>();
    if (!instances.empty())
      fuseSteps(getOperation(), *instances.begin());
  }
};
} // namespace

} // namespace opsmith::codegen
