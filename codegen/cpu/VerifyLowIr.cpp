// The short list of what the emitters must know.
#include "codegen/cpu/Passes.h"
#include "dialect/Ops.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace opsmith::codegen {

#define GEN_PASS_DEF_VERIFYLOWIR
#include "codegen/cpu/Passes.h.inc"

static constexpr int64_t mostLanes = 64;

static bool isLow(Operation *op) {
  using namespace arith;
  return isa<ConstantOp, AddIOp, SubIOp, MulIOp, DivUIOp, MinSIOp, MaxSIOp,
             AndIOp, OrIOp, XOrIOp, ShLIOp, ShRSIOp, ShRUIOp, CmpIOp, SelectOp,
             IndexCastOp, ExtUIOp, TruncIOp, BitcastOp>(op) ||
         isa<AddFOp, SubFOp, MulFOp, DivFOp, CmpFOp, ExtFOp, TruncFOp,
             math::AbsFOp, math::SqrtOp, math::FmaOp, ops::PairDotOp>(op) ||
         isa<vector::LoadOp, vector::StoreOp, vector::MaskedLoadOp,
             vector::MaskedStoreOp, vector::BroadcastOp, vector::ShuffleOp,
             vector::ExtractOp>(op) ||
         isa<ops::PointerOp, ops::FenceOp, memref::LoadOp, memref::StoreOp,
             memref::PrefetchOp, memref::ExtractAlignedPointerAsIndexOp>(op) ||
         isa<scf::ForOp, scf::IfOp, scf::YieldOp, func::FuncOp, func::ReturnOp,
             ModuleOp>(op);
}

static bool isLow(Type type) {
  if (auto buffer = dyn_cast<MemRefType>(type))
    return buffer.getRank() == 1 && isLow(buffer.getElementType());
  if (auto vector = dyn_cast<VectorType>(type))
    return vector.getRank() == 1 && vector.getNumElements() <= mostLanes &&
           llvm::isPowerOf2_64(vector.getNumElements()) &&
           isLow(vector.getElementType());
  return type.isIndex() || (type.isIntOrFloat() && !type.isBF16() &&
                            type.getIntOrFloatBitWidth() <= 64);
}

namespace {
struct VerifyLowIr : impl::VerifyLowIrBase<VerifyLowIr> {
  void runOnOperation() override {
    getOperation().walk([&](Operation *op) {
      if (!isLow(op)) {
        op->emitOpError("is not in the low IR");
        return signalPassFailure();
      }
      for (Type type : op->getResultTypes())
        if (!isLow(type)) {
          op->emitOpError()
              << "has the type " << type << ", which is not in the low IR";
          return signalPassFailure();
        }
    });
  }
};
} // namespace

} // namespace opsmith::codegen
