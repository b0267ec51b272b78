#pragma once

#include "dialect/Index.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/TypeUtilities.h"

namespace opsmith::codegen {

/// Builds arithmetic on values of one type: float32 or float64, or a vector of
/// either.
class Arithmetic {
public:
  using Value = mlir::Value;

  /// A value, or a constant in all lanes.
  struct Number {
    Number(Value value) : value(value) {}
    Number(double constant) : constant(constant) {}
    Value value;
    double constant = 0;
  };

  Arithmetic(ops::IndexBuilder &builder, mlir::Type type)
      : builder(builder), type(type),
        isDouble(mlir::getElementTypeOrSelf(type).isF64()) {}

  Value get(Number operand) {
    if (operand.value)
      return operand.value;
    mlir::TypedAttr number = builder.getFloatAttr(
        mlir::getElementTypeOrSelf(type), operand.constant);
    auto vector = mlir::dyn_cast<mlir::VectorType>(type);
    return builder.constant(
        vector ? mlir::DenseElementsAttr::get(vector, number) : number);
  }

  Value add(Number lhs, Number rhs) {
    return apply<mlir::arith::AddFOp>(lhs, rhs);
  }
  Value sub(Number lhs, Number rhs) {
    return apply<mlir::arith::SubFOp>(lhs, rhs);
  }
  Value mul(Number lhs, Number rhs) {
    return apply<mlir::arith::MulFOp>(lhs, rhs);
  }
  Value div(Number lhs, Number rhs) {
    return apply<mlir::arith::DivFOp>(lhs, rhs);
  }
  /// It is NaN if either operand is.
  Value max(Number lhs, Number rhs) {
    return apply<mlir::arith::MaximumFOp>(lhs, rhs);
  }
  Value fma(Value x, Number factor, Number addend) {
    Value scale = get(factor);
    return mlir::math::FmaOp::create(builder, x, scale, get(addend));
  }
  Value abs(Value x) { return mlir::math::AbsFOp::create(builder, x); }
  Value sqrt(Value x) { return mlir::math::SqrtOp::create(builder, x); }

  /// `lhs < rhs ? yes : no`, so a NaN gives `no`.
  Value ifLess(Number lhs, Number rhs, Number yes, Number no) {
    return choose(mlir::arith::CmpFPredicate::OLT, lhs, rhs, yes, no);
  }
  /// `lhs <= rhs ? yes : no`, so a NaN gives `no`.
  Value ifAtMost(Number lhs, Number rhs, Number yes, Number no) {
    return choose(mlir::arith::CmpFPredicate::OLE, lhs, rhs, yes, no);
  }
  Value atLeast(Value x, double low) { return ifLess(x, low, low, x); }
  Value atMost(Value x, double high) { return ifLess(high, x, high, x); }
  Value clamp(Value x, double low, double high) {
    return atMost(atLeast(x, low), high);
  }

  /// The bits of a float's fraction, without its leading one.
  int fractionBits() const { return isDouble ? 52 : 23; }
  /// The least positive float that has all its precision.
  double leastNormal() const {
    return isDouble ? std::numeric_limits<double>::min()
                    : std::numeric_limits<float>::min();
  }

protected:
  ops::IndexBuilder &builder;
  mlir::Type type;
  bool isDouble;

private:
  template <typename Op>
  Value apply(Number lhs, Number rhs) {
    Value left = get(lhs);
    return Op::create(builder, left, get(rhs));
  }
  Value choose(mlir::arith::CmpFPredicate predicate, Number lhs, Number rhs,
               Number yes, Number no) {
    Value left = get(lhs);
    Value holds =
        mlir::arith::CmpFOp::create(builder, predicate, left, get(rhs));
    Value chosen = get(yes);
    return mlir::arith::SelectOp::create(builder, holds, chosen, get(no));
  }
};

} // namespace opsmith::codegen
