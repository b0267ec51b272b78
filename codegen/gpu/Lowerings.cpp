#include "codegen/gpu/Lowerings.h"

#include "codegen/gpu/Boxes.h"
#include "codegen/gpu/Passes.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;

namespace opsmith::codegen::gpu {

#define GEN_PASS_DEF_LOWERPRODUCTS
#define GEN_PASS_DEF_LOWERSUMS
#define GEN_PASS_DEF_LOWERMOVES
#define GEN_PASS_DEF_LOWERINDEXED
#include "codegen/gpu/Passes.h.inc"

using Lowering = void (*)(IndexBuilder &, const Form &);

static Lowering loweringOf(const Form &form) {
  if (form.combiner)
    return usesTensorCores(form) ? lowerProduct : lowerSum;
  return form.indexed ? lowerIndexed : lowerMove;
}

/// Lowers the forms that are of the kind which `lower` takes.
static LogicalResult lowerAll(func::FuncOp function, Lowering lower) {
  bool isReady = true;
  rewriteForms(function, [&](IndexBuilder &builder, Form &form) {
    if (loweringOf(form) != lower)
      return false;
    isReady &= form.width != 0 && (form.indexed || isInsideTask(builder));
    if (isReady)
      lower(builder, form);
    return isReady;
  });
  if (!isReady)
    return function.emitOpError("needs ops-schedule and ops-gpu-tile first");
  return success();
}

namespace {
struct LowerProducts : impl::LowerProductsBase<LowerProducts> {
  void runOnOperation() override {
    if (failed(lowerAll(getOperation(), lowerProduct)))
      signalPassFailure();
  }
};

struct LowerSums : impl::LowerSumsBase<LowerSums> {
  void runOnOperation() override {
    if (failed(lowerAll(getOperation(), lowerSum)))
      signalPassFailure();
  }
};

struct LowerMoves : impl::LowerMovesBase<LowerMoves> {
  void runOnOperation() override {
    if (failed(lowerAll(getOperation(), lowerMove)))
      signalPassFailure();
  }
};

struct LowerIndexed : impl::LowerIndexedBase<LowerIndexed> {
  void runOnOperation() override {
    if (failed(lowerAll(getOperation(), lowerIndexed)))
      signalPassFailure();
  }
};
} // namespace

} // namespace opsmith::codegen::gpu
