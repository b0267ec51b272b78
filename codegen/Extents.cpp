#include "codegen/Extents.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace opsmith::codegen {

using ops::Index;

Polynomial Polynomial::expand(Value value) {
  if (std::optional<int64_t> constant = getConstantIntValue(value))
    return Index(*constant);
  Operation *op = value.getDefiningOp();
  if (!isa_and_present<arith::AddIOp, arith::SubIOp, arith::MulIOp>(op)) {
    Polynomial opaque(0);
    opaque.factors[{value.getAsOpaquePointer()}] = 1;
    return opaque;
  }
  Polynomial lhs = expand(op->getOperand(0)), rhs = expand(op->getOperand(1));
  if (isa<arith::MulIOp>(op))
    return lhs * rhs;
  return isa<arith::AddIOp>(op) ? lhs + rhs : lhs - rhs;
}

Polynomial::Polynomial(Index index) {
  for (Value term : ops::dynamicValues(index.variable()))
    *this = expand(term);
  factors[{}] += index.constant();
}

Polynomial Polynomial::operator+(const Polynomial &other) const {
  Polynomial sum = *this;
  for (const auto &[values, factor] : other.factors)
    sum.factors[values] += factor;
  return sum;
}

Polynomial Polynomial::operator-(const Polynomial &other) const {
  return *this + other * Index(-1);
}

Polynomial Polynomial::operator*(const Polynomial &other) const {
  Polynomial product(0);
  for (const auto &[left, leftFactor] : factors)
    for (const auto &[right, rightFactor] : other.factors) {
      // Kept, the zeros would double the terms with each extent in a product.
      if (leftFactor == 0 || rightFactor == 0)
        continue;
      SmallVector<const void *, 4> values;
      std::ranges::merge(left, right, std::back_inserter(values));
      product.factors[values] += leftFactor * rightFactor;
    }
  return product;
}

std::optional<int64_t> Polynomial::constant() const {
  for (const auto &[values, factor] : factors)
    if (!values.empty() && factor != 0)
      return std::nullopt;
  return factors.at({});
}

bool isProduct(Index product, Index lhs, Index rhs) {
  if (lhs.isConstant() && rhs.isConstant())
    return product == lhs * rhs;
  return (Polynomial(lhs) * rhs - product).constant() == 0;
}

static Index evaluate(Value value) {
  if (auto argument = dyn_cast<BlockArgument>(value)) {
    auto kernel = dyn_cast<func::FuncOp>(argument.getOwner()->getParentOp());
    if (!kernel)
      return 0;
    auto hint = kernel.getArgAttrOfType<IntegerAttr>(argument.getArgNumber(),
                                                     "ops.typical");
    return hint ? hint.getInt() : 0;
  }
  Operation *op = value.getDefiningOp();
  if (op->getNumOperands() != 2)
    return getConstantIntValue(value).value_or(0);
  Index lhs = evaluate(op->getOperand(0)), rhs = evaluate(op->getOperand(1));
  return TypeSwitch<Operation *, Index>(op)
      .Case([&](arith::AddIOp) { return lhs + rhs; })
      .Case([&](arith::SubIOp) { return lhs - rhs; })
      .Case([&](arith::MulIOp) { return lhs * rhs; })
      .Case([&](arith::MinSIOp) { return min(lhs, rhs); })
      .Case([&](arith::MaxSIOp) { return max(lhs, rhs); })
      .Case([&](arith::DivUIOp) { return floorDiv(lhs, max(rhs, 1)); })
      .Case([&](arith::ShRSIOp) { return lhs.constant() >> rhs.constant(); })
      .Case([&](arith::XOrIOp) { return lhs.constant() ^ rhs.constant(); })
      .Default(Index(0));
}

int64_t typicalValue(Index index) {
  Index typical = index.constant();
  for (Value term : ops::dynamicValues(index.variable()))
    typical += evaluate(term);
  return typical.constant();
}

} // namespace opsmith::codegen
