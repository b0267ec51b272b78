#include "codegen/form/Activations.h"
#include "codegen/form/Form.h"
#include "codegen/form/HalfFloats.h"
#include "codegen/passes/Masks.h"
#include "codegen/passes/Passes.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace opsmith::codegen {

#define GEN_PASS_DEF_LEGALIZE
#include "codegen/passes/Passes.h.inc"

namespace {

class Legalizer {
public:
  explicit Legalizer(func::FuncOp function)
      : function(function), target(targetOf(function)),
        builder(function.front()) {}

  void run() {
    // Activations come first, since they expand to fused multiply-adds.
    replaceAll(
        [&](ops::ActivateOp op) { return expandActivation(builder, op); });
    replaceAll([&](Operation *op) { return legalize(op); });
    function.walk([&](vector::MaskedStoreOp store) {
      builder.setInsertionPoint(store);
      if (legalizeMask(builder, target, store))
        store.erase();
    });
  }

private:
  /// `build` returns the replacement of an op's result, or null.
  template <typename Build>
  void replaceAll(Build build) {
    using Op = llvm::function_traits<Build>::template arg_t<0>;
    function.walk([&](Op op) {
      builder.setInsertionPoint(op);
      Value replacement = build(op);
      if (!replacement)
        return;
      op->getResult(0).replaceAllUsesWith(replacement);
      Operation *source = op->getOperand(0).getDefiningOp();
      op->erase();
      if (isa_and_present<arith::BitcastOp, arith::TruncFOp>(source) &&
          source->use_empty())
        source->erase();
    });
  }

  bool converts(Value halves) const {
    return getElementTypeOrSelf(halves).isF16() && target.getHalf();
  }
  Value widen(arith::ExtFOp op);
  Value narrow(arith::BitcastOp op);
  Value maximum(Value lhs, Value rhs);
  Value legalize(Operation *op);

  func::FuncOp function;
  ops::TargetAttr target;
  IndexBuilder builder;
};

} // namespace

/// Expands a pair of ops from Conversions.h, unless the target has an
/// instruction for it. `narrow` does the same for the other direction.
Value Legalizer::widen(arith::ExtFOp op) {
  auto halves = op.getIn().getDefiningOp<arith::BitcastOp>();
  if (!halves || converts(halves))
    return nullptr;
  return (getElementTypeOrSelf(halves.getType()).isF16()
              ? widenFloat16
              : widenBfloat16)(builder, halves.getIn());
}

Value Legalizer::narrow(arith::BitcastOp op) {
  auto halves = op.getIn().getDefiningOp<arith::TruncFOp>();
  if (!halves || converts(halves))
    return nullptr;
  return (getElementTypeOrSelf(halves.getType()).isF16()
              ? narrowToFloat16
              : narrowToBfloat16)(builder, halves.getIn());
}

/// Keeps NaN, but spares the work of ordering the two zeros.
Value Legalizer::maximum(Value lhs, Value rhs) {
  auto choose = [&](arith::CmpFPredicate predicate, Value other, Value kept) {
    return arith::SelectOp::create(
        builder, arith::CmpFOp::create(builder, predicate, rhs, other), rhs,
        kept);
  };
  return choose(arith::CmpFPredicate::UNO, rhs,
                choose(arith::CmpFPredicate::OGT, lhs, lhs));
}

Value Legalizer::legalize(Operation *op) {
  return TypeSwitch<Operation *, Value>(op)
      .Case([&](math::FmaOp fma) -> Value {
        if (target.getFma())
          return nullptr;
        return arith::AddFOp::create(
            builder, arith::MulFOp::create(builder, fma.getA(), fma.getB()),
            fma.getC());
      })
      .Case([&](arith::MaximumFOp max) {
        return maximum(max.getLhs(), max.getRhs());
      })
      .Case([&](arith::ExtFOp extend) { return widen(extend); })
      .Case([&](arith::BitcastOp cast) { return narrow(cast); })
      .Case([&](vector::MaskedLoadOp load) {
        return legalizeMask(builder, target, load);
      })
      .Default([](Operation *) { return nullptr; });
}

namespace {
struct Legalize : impl::LegalizeBase<Legalize> {
  void runOnOperation() override {
    if (!targetOf(getOperation())) {
      getOperation().emitOpError("needs the attribute ops.target");
      return signalPassFailure();
    }
    Legalizer(getOperation()).run();
  }
};
} // namespace

} // namespace opsmith::codegen
