#include "codegen/form/Combiners.h"

using namespace mlir;

namespace opsmith::codegen {

Value SumArithmetic::identity() {
  // A `pick` may work on integers, which `get` does not make.
  return combiner == ops::Combiner::Max
             ? get(-INFINITY)
             : builder.constant(builder.getZeroAttr(type));
}

Value SumArithmetic::combine(Value sum, Value term) {
  if (!sum)
    return term;
  return combiner == ops::Combiner::Max ? max(sum, term) : add(sum, term);
}

Value SumArithmetic::addProduct(Value sum, Value lhs, Value rhs) {
  return sum ? fma(lhs, rhs, sum) : mul(lhs, rhs);
}

Value SumArithmetic::finish(ArrayRef<Value> carried, size_t result) {
  return countsTerms() ? div(carried[result], carried[countOf(carried, result)])
                       : carried[result];
}

TypedAttr storedIdentity(ops::Combiner combiner, Type element) {
  Type stored = bufferOf(element).getElementType();
  if (combiner != ops::Combiner::Max)
    return Builder(element.getContext()).getZeroAttr(stored);
  APFloat lowest = APFloat::getInf(cast<FloatType>(element).getFloatSemantics(),
                                   /*Negative=*/true);
  if (stored == element)
    return FloatAttr::get(stored, lowest);
  return IntegerAttr::get(stored, lowest.bitcastToAPInt());
}

} // namespace opsmith::codegen
