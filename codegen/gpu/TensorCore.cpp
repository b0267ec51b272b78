#include "codegen/gpu/TensorCore.h"

#include "dialect/Assert.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;

namespace opsmith::codegen::gpu {

/// Every instruction takes this many bits of terms from a row: 16 float16s, 8
/// TF32s or 4 float64s.
static constexpr int64_t depthBits = 256;
/// TF32 lacks this many of a float32's lowest bits.
static constexpr int droppedBits = 13;

TensorCore::TensorCore(Type element, bool allowsTf32)
    : element(element), rows(element.isF64() ? cellSide : 2 * cellSide),
      depth(depthBits / element.getIntOrFloatBitWidth()),
      cellDepth(element.isF64() ? depth : depth / 2),
      splits(element.isF32() && !allowsTf32) {}

static Type structOf(size_t count, Type field) {
  return LLVM::LLVMStructType::getLiteral(field.getContext(),
                                          SmallVector<Type>(count, field));
}

static Values fieldsOf(IndexBuilder &builder, Value fields) {
  Values values;
  for (int64_t field : llvm::seq<int64_t>(
           cast<LLVM::LLVMStructType>(fields.getType()).getBody().size()))
    values.push_back(LLVM::ExtractValueOp::create(builder, fields, field));
  return values;
}

Values loadCells(ThreadBlock &block, Value address, int count,
                 bool transposed) {
  IndexBuilder &builder = block.builder;
  return fieldsOf(
      builder,
      NVVM::LdMatrixOp::create(
          builder, structOf(count, builder.getI32Type()), address,
          uint32_t(count),
          transposed ? NVVM::MMALayout::col : NVVM::MMALayout::row,
          builder.getAttr<NVVM::LdStMatrixShapeAttr>(cellSide, cellSide),
          NVVM::LdStMatrixEltType::B16));
}

static Value reinterpret(IndexBuilder &builder, Value value, Type type) {
  return value.getType() == type
             ? value
             : LLVM::BitcastOp::create(builder, type, value);
}

namespace {
/// `high` has the cells as the instruction takes them. If float32 is split,
/// `low` has what they lost by rounding to TF32.
struct Parts {
  Values high, low;
};
} // namespace

static Parts prepare(IndexBuilder &builder, const TensorCore &core,
                     ArrayRef<Value> cells) {
  Type word = builder.getI32Type();
  Parts parts;
  for (Value cell : cells) {
    if (core.element.isF16())
      cell = reinterpret(builder, cell, VectorType::get(2, core.element));
    if (!core.element.isF32()) {
      parts.high.push_back(cell);
      continue;
    }
    Value whole = reinterpret(builder, cell, core.element);
    if (!core.splits) {
      parts.high.push_back(NVVM::ConvertFloatToTF32Op::create(
          builder, word, whole, NVVM::FPRoundingMode::RNA));
      continue;
    }
    // Rounds off the bits that TF32 lacks. That may spoil what is not
    // finite, but then the low part is not finite either.
    Value half =
        builder.constant(builder.getI32IntegerAttr(1 << (droppedBits - 1)));
    Value kept =
        builder.constant(builder.getI32IntegerAttr(-(1 << droppedBits)));
    Value high = arith::AndIOp::create(
        builder,
        arith::AddIOp::create(builder, reinterpret(builder, cell, word), half),
        kept);
    parts.high.push_back(high);
    parts.low.push_back(reinterpret(
        builder,
        arith::SubFOp::create(builder, whole,
                              reinterpret(builder, high, core.element)),
        word));
  }
  return parts;
}

void TensorCore::multiply(ThreadBlock &block, ArrayRef<Value> lhs,
                          ArrayRef<Value> rhs,
                          MutableArrayRef<Value> sums) const {
  IndexBuilder &builder = block.builder;
  NVVM::MMATypes type = element.isF16()    ? NVVM::MMATypes::f16
                        : element.isBF16() ? NVVM::MMATypes::bf16
                        : element.isF32()  ? NVVM::MMATypes::tf32
                                           : NVVM::MMATypes::f64;
  size_t rhsCells = depth / cellDepth, lhsCells = rhsCells * rows / cellSide;
  // A lane holds two sums of each cell.
  size_t tileSums = 2 * rows / cellSide;
  OPSMITH_ASSERT(sums.size() ==
                 lhs.size() / lhsCells * (rhs.size() / rhsCells) * tileSums);
  Type sumType = sums.front().getType();
  Values zeros(tileSums, builder.constant(builder.getZeroAttr(sumType)));
  Parts left = prepare(builder, *this, lhs);
  Parts right = prepare(builder, *this, rhs);
  for (size_t row = 0; row < lhs.size(); row += lhsCells)
    for (size_t column = 0; column < rhs.size(); column += rhsCells) {
      auto mma = [&](ArrayRef<Value> a, ArrayRef<Value> b, ArrayRef<Value> c) {
        return fieldsOf(
            builder,
            NVVM::MmaOp::create(
                builder, structOf(tileSums, sumType), a.slice(row, lhsCells),
                b.slice(column, rhsCells), c, {rows, cellSide, depth},
                std::nullopt, std::nullopt, std::array{type, type},
                std::array{NVVM::MMALayout::row, NVVM::MMALayout::col}));
      };
      MutableArrayRef<Value> tile = sums.take_front(tileSums);
      sums = sums.drop_front(tileSums);
      if (!splits) {
        llvm::copy(mma(left.high, right.high, tile), tile.begin());
        continue;
      }
      // The product of the two low parts is too small to count. A tensor core
      // truncates its sums, so the running sum stays outside.
      Values small =
          mma(left.high, right.low, mma(left.low, right.high, zeros));
      for (auto [sum, part] :
           llvm::zip(tile, mma(left.high, right.high, small)))
        sum = arith::AddFOp::create(builder, sum, part);
    }
}

} // namespace opsmith::codegen::gpu
