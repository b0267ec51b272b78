#include "codegen/gpu/Boxes.h"
#include "codegen/gpu/Passes.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace opsmith::codegen::gpu {

#define GEN_PASS_DEF_NARROWINDICES
#include "codegen/gpu/Passes.h.inc"

static void replaceCast(OpBuilder &builder, arith::IndexCastOp cast) {
  Value value = cast.getIn();
  unsigned from = value.getType().getIntOrFloatBitWidth();
  unsigned to = cast.getType().getIntOrFloatBitWidth();
  if (from < to)
    value =
        arith::ExtSIOp::create(builder, cast.getLoc(), cast.getType(), value);
  else if (from > to)
    value =
        arith::TruncIOp::create(builder, cast.getLoc(), cast.getType(), value);
  cast.replaceAllUsesWith(value);
  cast.erase();
}

static void narrow(Operation *op) {
  OpBuilder builder(op);
  Type word = builder.getI32Type();
  auto retype = [&](ValueRange values) {
    for (Value value : values)
      if (value.getType().isIndex())
        value.setType(word);
  };
  if (auto constant = dyn_cast<arith::ConstantIndexOp>(op))
    constant.setValueAttr(builder.getI32IntegerAttr(int32_t(constant.value())));
  // A shift that leaves only the sign must stop at the sign bit of a word.
  constexpr int signBit = 31;
  APInt distance;
  if (isa<arith::ShRSIOp>(op) && op->getResult(0).getType().isIndex() &&
      matchPattern(op->getOperand(1), m_ConstantInt(&distance)) &&
      distance.ugt(signBit))
    op->setOperand(
        1, arith::ConstantIntOp::create(builder, op->getLoc(), word, signBit));
  retype(op->getResults());
  if (auto loop = dyn_cast<scf::ForOp>(op))
    retype(loop.getBody()->getArguments());
  if (auto cast = dyn_cast<arith::IndexCastOp>(op))
    replaceCast(builder, cast);
}

namespace {
struct NarrowIndices : impl::NarrowIndicesBase<NarrowIndices> {
  void runOnOperation() override {
    if (!getOperation()->removeAttr(narrowAttribute))
      return;
    // Definitions come before their uses.
    SmallVector<Operation *> all;
    getOperation().walk<WalkOrder::PreOrder>(
        [&](Operation *op) { all.push_back(op); });
    llvm::for_each(all, narrow);
  }
};
} // namespace

} // namespace opsmith::codegen::gpu
