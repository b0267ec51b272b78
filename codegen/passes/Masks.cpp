#include "codegen/passes/Masks.h"
#include "codegen/form/Form.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace opsmith::codegen {

namespace {
/// Lanes that one plain load or store covers: a power of two of them.
struct Piece {
  int64_t first, count;
};
} // namespace

/// Covers the lanes of a constant mask, or returns nothing for another. The
/// last piece of a stretch overlaps the one before it.
static SmallVector<Piece> piecesOf(Value mask) {
  DenseElementsAttr constant;
  if (!matchPattern(mask, m_Constant(&constant)))
    return {};
  auto lanes = llvm::to_vector(constant.getValues<bool>());
  SmallVector<Piece> pieces;
  for (bool *first = lanes.begin();
       (first = std::find(first, lanes.end(), true)) != lanes.end();) {
    bool *end = std::find(first, lanes.end(), false);
    auto count = int64_t(llvm::bit_floor(uint64_t(end - first)));
    pieces.push_back({first - lanes.begin(), count});
    if (auto rest = uint64_t(end - first - count))
      pieces.push_back({end - lanes.begin() - int64_t(llvm::bit_ceil(rest)),
                        int64_t(llvm::bit_ceil(rest))});
    first = end;
  }
  return pieces;
}

/// AVX2 has masks for wide elements only.
static bool takesMask(ops::TargetAttr target, VectorType type) {
  return target.getMasks() ||
         (target.getVectorBytes() >= 32 && type.getElementTypeBitWidth() >= 32);
}

static bool prefersPieces(ops::TargetAttr target, ArrayRef<Piece> pieces) {
  return target.getMasks() ? pieces.size() == 1 && pieces.front().first == 0
                           : !pieces.empty();
}

static Value spillSlot(IndexBuilder &builder, VectorType type) {
  return ops::ScratchOp::create(builder, bufferOf(type.getElementType()),
                                type.getNumElements());
}

/// Copies the lanes under `mask` one by one, in a loop so that it stays small.
static void copyLanes(IndexBuilder &builder, Value mask, Value from,
                      Index source, Value to, Index target) {
  auto type = cast<VectorType>(mask.getType()).clone(builder.getI8Type());
  Value flags = spillSlot(builder, type);
  vector::StoreOp::create(builder, arith::ExtUIOp::create(builder, type, mask),
                          flags, builder.value(0));
  OpBuilder::InsertionGuard guard(builder);
  Index lane = openLoop(builder, 0, type.getNumElements());
  Value isSet = arith::TruncIOp::create(
      builder, builder.getI1Type(),
      memref::LoadOp::create(builder, flags, builder.value(lane)));
  builder.setInsertionPoint(scf::IfOp::create(builder, isSet).thenYield());
  Value element =
      memref::LoadOp::create(builder, from, builder.value(source + lane));
  memref::StoreOp::create(builder, element, to, builder.value(target + lane));
}

Value legalizeMask(IndexBuilder &builder, ops::TargetAttr target,
                   vector::MaskedLoadOp load) {
  VectorType type = load.getVectorType();
  Index address = builder.index(load.getIndices().front());
  SmallVector<Piece> pieces = piecesOf(load.getMask());
  if (prefersPieces(target, pieces)) {
    Value result = load.getPassThru();
    int64_t width = type.getNumElements();
    for (auto [first, count] : pieces) {
      Value piece = vector::LoadOp::create(
          builder, VectorType::get(count, type.getElementType()),
          load.getBase(), builder.value(address + first));
      SmallVector<int64_t> spread(width, vector::ShuffleOp::kPoisonIndex);
      auto blend = llvm::to_vector(llvm::seq(width));
      for (int64_t lane : llvm::seq(count)) {
        spread[lane] = lane;
        blend[first + lane] = width + lane;
      }
      result = vector::ShuffleOp::create(
          builder, result,
          vector::ShuffleOp::create(builder, piece, piece, spread), blend);
    }
    return result;
  }
  if (takesMask(target, type))
    return nullptr;
  Value slot = spillSlot(builder, type);
  vector::StoreOp::create(builder, load.getPassThru(), slot, builder.value(0));
  copyLanes(builder, load.getMask(), load.getBase(), address, slot, 0);
  return vector::LoadOp::create(builder, type, slot, builder.value(0));
}

bool legalizeMask(IndexBuilder &builder, ops::TargetAttr target,
                  vector::MaskedStoreOp store) {
  Value value = store.getValueToStore();
  Index address = builder.index(store.getIndices().front());
  SmallVector<Piece> pieces = piecesOf(store.getMask());
  if (prefersPieces(target, pieces)) {
    for (auto [first, count] : pieces) {
      Value piece = vector::ShuffleOp::create(
          builder, value, value,
          llvm::to_vector(llvm::seq(first, first + count)));
      vector::StoreOp::create(builder, piece, store.getBase(),
                              builder.value(address + first));
    }
    return true;
  }
  if (takesMask(target, store.getVectorType()))
    return false;
  Value slot = spillSlot(builder, store.getVectorType());
  vector::StoreOp::create(builder, value, slot, builder.value(0));
  copyLanes(builder, store.getMask(), slot, 0, store.getBase(), address);
  return true;
}

} // namespace opsmith::codegen
