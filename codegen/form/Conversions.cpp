#include "codegen/form/Conversions.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;

namespace opsmith::codegen {

Value widen(IndexBuilder &builder, Value stored, Type element, Type lane) {
  auto type = cast<VectorType>(stored.getType());
  if (type.getElementType() == lane)
    return stored;
  Value halves = arith::BitcastOp::create(builder, type.clone(element), stored);
  return arith::ExtFOp::create(builder, type.clone(lane), halves,
                               arith::FastMathFlagsAttr());
}

Value narrow(IndexBuilder &builder, Value vector, Type element) {
  auto type = cast<VectorType>(vector.getType());
  Type stored = bufferOf(element).getElementType();
  if (type.getElementType() == stored)
    return vector;
  Value halves = arith::TruncFOp::create(builder, type.clone(element), vector);
  return arith::BitcastOp::create(builder, type.clone(stored), halves);
}

Value filledWith(IndexBuilder &builder, Type type, TypedAttr fill) {
  if (!fill)
    return builder.constant(builder.getZeroAttr(type));
  auto vector = dyn_cast<VectorType>(type);
  return builder.constant(vector ? DenseElementsAttr::get(vector, fill) : fill);
}

} // namespace opsmith::codegen
