#include "dialect/Extents.h"

#include "dialect/FoldValue.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace opsmith::ops {

/// Redoes the sums and products that define `root` in the type `Number`.
/// `ofConstant` and `ofUnknown` convert the values that they start from.
template <typename Number>
static Number recompute(Value root, function_ref<Number(int64_t)> ofConstant,
                        function_ref<Number(Value)> ofUnknown) {
  return ops::foldValue<Number>(
      root, [&](Value value, auto &numberOf) -> Number {
        Operation *op = value.getDefiningOp();
        if (auto constant = dyn_cast_or_null<arith::ConstantIndexOp>(op))
          return ofConstant(constant.value());
        if (!isa_and_present<arith::AddIOp, arith::SubIOp, arith::MulIOp>(op))
          return ofUnknown(value);
        Number lhs = numberOf(op->getOperand(0)),
               rhs = numberOf(op->getOperand(1));
        if (isa<arith::MulIOp>(op))
          return lhs * rhs;
        return isa<arith::AddIOp>(op) ? lhs + rhs : lhs - rhs;
      });
}

Polynomial Polynomial::expand(Value value) {
  return recompute<Polynomial>(
      value, [](int64_t constant) { return Index(constant); },
      [](Value unknown) {
        Polynomial alone(0);
        alone.factors[{unknown.getAsOpaquePointer()}] = 1;
        return alone;
      });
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

/// The value of `index` if each unknown in it has an arbitrary value of its
/// own.
static uint64_t sample(Index index) {
  uint64_t sum = index.constant();
  for (Value term : ops::dynamicValues(index.variable()))
    sum += recompute<uint64_t>(
        term, [](int64_t constant) { return constant; },
        [](Value unknown) -> size_t { return hash_value(unknown); });
  return sum;
}

bool isProduct(Index product, Index lhs, Index rhs) {
  if (lhs.isConstant() && rhs.isConstant())
    return product == lhs * rhs;
  // Callers try every pair of axes. One sample rules out nearly all of them,
  // far sooner than multiplying out does.
  return sample(lhs) * sample(rhs) == sample(product) &&
         (Polynomial(lhs) * rhs - product).constant() == 0;
}

/// The typical value of `value`, given a way to find those of its operands.
static Index evaluate(Value value, function_ref<Index(Value)> valueOf) {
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
  Index lhs = valueOf(op->getOperand(0)), rhs = valueOf(op->getOperand(1));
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
  // A product of many guessed extents can exceed any tensor's size. This limit
  // leaves the cost model room to compute with it.
  constexpr int64_t largest = int64_t{1} << 48;
  Index typical = index.constant();
  for (Value term : ops::dynamicValues(index.variable()))
    typical += std::clamp(ops::foldValue<Index>(term, evaluate).constant(),
                          -largest, largest);
  return typical.constant();
}

} // namespace opsmith::ops
