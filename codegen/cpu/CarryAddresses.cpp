#include "codegen/cpu/Passes.h"
#include "codegen/form/Form.h"
#include "dialect/FoldValue.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace opsmith::codegen {

#define GEN_PASS_DEF_CARRYADDRESSES
#include "codegen/cpu/Passes.h.inc"

/// More would not stay in registers.
static constexpr size_t mostAddresses = 6;

namespace {
/// A value in the first iteration of a loop, and what each one adds to it.
struct Progression {
  Index first, step;
};
} // namespace

static std::optional<Progression> progressionOf(IndexBuilder &builder,
                                                scf::ForOp loop, Value root) {
  using Result = std::optional<Progression>;
  return ops::foldValue<Result>(
      root, [&](Value value, auto &resultOf) -> Result {
        if (loop.isDefinedOutsideOfLoop(value))
          return Progression{builder.index(value), 0};
        if (value == loop.getInductionVar())
          return Progression{builder.index(loop.getLowerBound()),
                             builder.index(loop.getStep())};
        Operation *op = value.getDefiningOp();
        if (!isa_and_present<arith::AddIOp, arith::MulIOp>(op))
          return std::nullopt;
        Result lhs = resultOf(op->getOperand(0)),
               rhs = resultOf(op->getOperand(1));
        if (!lhs || !rhs)
          return std::nullopt;
        if (isa<arith::AddIOp>(op))
          return Progression{lhs->first + rhs->first, lhs->step + rhs->step};
        if (!rhs->step.is(0))
          return std::nullopt;
        return Progression{lhs->first * rhs->first, lhs->step * rhs->first};
      });
}

/// What the loop computes for its loads and stores, less constant offsets.
static SetVector<Value> addressesIn(IndexBuilder &builder, scf::ForOp loop) {
  SetVector<Value> addresses;
  for (Operation &op : *loop.getBody()) {
    if (!isa<memref::MemRefDialect, vector::VectorDialect>(op.getDialect()))
      continue;
    for (Value operand : op.getOperands())
      if (operand.getType().isIndex())
        for (Value term : ops::dynamicValues(builder.index(operand).variable()))
          if (term.getDefiningOp() && !loop.isDefinedOutsideOfLoop(term))
            addresses.insert(term);
  }
  return addresses;
}

static void carryAddresses(IndexBuilder &builder, scf::ForOp loop) {
  builder.setInsertionPoint(loop);
  SetVector<Value> addresses = addressesIn(builder, loop);
  if (addresses.size() > mostAddresses)
    return;
  SmallVector<Value> carried, firsts, steps;
  for (Value address : addresses)
    if (auto progression = progressionOf(builder, loop, address)) {
      carried.push_back(address);
      firsts.push_back(builder.value(progression->first));
      steps.push_back(builder.value(progression->step));
    }
  if (carried.empty())
    return;

  auto stepOn = [&](OpBuilder &atEnd, Location location,
                    ArrayRef<BlockArgument> current) {
    SmallVector<Value> next;
    for (auto [address, now, step] : llvm::zip(carried, current, steps)) {
      address.replaceAllUsesWith(now);
      next.push_back(arith::AddIOp::create(atEnd, location, now, step));
    }
    return next;
  };
  IRRewriter rewriter(builder);
  loop = cast<scf::ForOp>(*loop.replaceWithAdditionalYields(
      rewriter, firsts, /*replaceInitOperandUsesInLoop=*/false, stepOn));
  for (Operation &op :
       llvm::make_early_inc_range(llvm::reverse(*loop.getBody())))
    if (isa<arith::AddIOp, arith::MulIOp>(op) && op.use_empty())
      op.erase();
}

namespace {
struct CarryAddresses : impl::CarryAddressesBase<CarryAddresses> {
  void runOnOperation() override {
    IndexBuilder builder(getOperation().front());
    // With no register to spare, LLVM starts the loads of such a loop early
    // enough to spill its sums.
    constexpr int64_t factorRegisters = 4;
    int64_t mostSums =
        targetOf(getOperation()).getRegisters() - factorRegisters - 1;
    getOperation().walk([&](scf::ForOp loop) {
      if (loop.getNumResults() <= mostSums &&
          llvm::none_of(*loop.getBody(),
                        std::mem_fn(&Operation::getNumRegions)))
        carryAddresses(builder, loop);
    });
  }
};
} // namespace

} // namespace opsmith::codegen
