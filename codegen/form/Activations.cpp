#include "codegen/form/Activations.h"
#include "codegen/form/Arithmetic.h"

#include <cmath>
#include <numbers>

using namespace mlir;

namespace opsmith::codegen {

/// The polynomial in u, on [-1, 1], that meets `function` at Chebyshev's nodes.
static SmallVector<double>
interpolate(function_ref<long double(long double)> function, int terms) {
  SmallVector<long double> sum(terms), previous(terms), current(terms);
  current[0] = 1;
  for (int degree = 0; degree < terms; ++degree) {
    long double weight = 0;
    for (int node = 0; node < terms; ++node) {
      long double angle =
          std::numbers::pi_v<long double> * (node + 0.5L) / terms;
      weight += function(std::cos(angle)) * std::cos(degree * angle);
    }
    SmallVector<long double> next(terms);
    long double scale = degree == 0 ? 1 : 2;
    for (int power = 0; power < terms; ++power) {
      sum[power] += current[power] * weight * scale / terms;
      next[power] = (power ? scale * current[power - 1] : 0) - previous[power];
    }
    previous = std::exchange(current, next);
  }
  return {sum.begin(), sum.end()};
}

namespace {

/// erfc(z) is t exp(-z^2) times a slowly varying function of t = 2 / (2 + z).
struct ErfcFit {
  ErfcFit(double largest, int terms)
      : largest(largest), middle((1 + 2 / (2 + largest)) / 2),
        radius(1 - middle),
        coefficients(interpolate(
            [&](long double u) {
              long double t = middle + radius * u, z = 2 / t - 2;
              return std::erfc(z) * std::exp(z * z) / t;
            },
            terms)) {}

  /// Beyond this z the result underflows.
  double largest;
  /// t is `middle + radius * u`.
  double middle, radius;
  SmallVector<double> coefficients;
};

class Expander : Arithmetic {
public:
  using Arithmetic::Arithmetic;

  Value activate(ops::Activation kind, Value x, double alpha, double beta);

private:
  Value polynomial(Value x, ArrayRef<double> coefficients);
  std::pair<Value, Value> expParts(Value x);
  Value exp(Value x);
  Value overOnePlusExp(Number numerator, Value x);
  Value tanh(Value x);
  Value normalCdf(Value x);
};

} // namespace

Value Expander::polynomial(Value x, ArrayRef<double> coefficients) {
  Value sum = get(coefficients.back());
  for (double coefficient : llvm::reverse(coefficients.drop_back()))
    sum = fma(sum, x, coefficient);
  return sum;
}

/// exp(x) as `scale * (1 + rest)`, where `scale` is a power of two. `x` must be
/// in range of the exponent, whose ends give a scale of zero and infinity.
std::pair<Value, Value> Expander::expParts(Value x) {
  int fraction = fractionBits(), bias = isDouble ? 1023 : 127;
  // Adding this rounds to an integer, and leaves it biased in the lowest bits.
  double rounder = std::ldexp(1.5, fraction) + bias;
  Value rounded = fma(x, std::numbers::log2e, rounder);
  Value exponent = sub(rounded, rounder);
  // The first part of ln 2 is short enough for its product to be exact.
  long double ln2 = std::numbers::ln2_v<long double>;
  double head = std::ldexp(std::round(std::ldexp(double(ln2), fraction / 2)),
                           -(fraction / 2));
  Value reduced = fma(exponent, double(head - ln2), fma(exponent, -head, x));

  SmallVector<double> series{1};
  while (series.size() < (isDouble ? 13 : 7))
    series.push_back(series.back() / double(series.size() + 1));
  auto bits =
      cast<VectorType>(type).clone(builder.getIntegerType(isDouble ? 64 : 32));
  Value shift = builder.constant(DenseElementsAttr::get(
      bits, builder.getIntegerAttr(bits.getElementType(), fraction)));
  Value scale = arith::BitcastOp::create(
      builder, type,
      arith::ShLIOp::create(
          builder, arith::BitcastOp::create(builder, bits, rounded), shift));
  return {scale, mul(polynomial(reduced, series), reduced)};
}

Value Expander::exp(Value x) {
  double bias = isDouble ? 1023 : 127;
  auto [scale, rest] = expParts(
      clamp(x, -bias * std::numbers::ln2, (bias + 1) * std::numbers::ln2));
  return mul(scale, add(rest, 1));
}

Value Expander::overOnePlusExp(Number numerator, Value x) {
  return div(numerator, add(exp(x), 1));
}

Value Expander::tanh(Value x) {
  // exp(2x) - 1, without the cancellation near zero.
  auto [scale, rest] = expParts(clamp(add(x, x), -40, 40));
  Value less = fma(scale, rest, sub(scale, 1));
  return div(less, add(less, 2));
}

Value Expander::normalCdf(Value x) {
  static const ErfcFit single(10.5, 10), twice(27.5, 24);
  const ErfcFit &fit = isDouble ? twice : single;
  Value z = atMost(mul(abs(x), std::numbers::sqrt2 / 2), fit.largest);
  Value halfT = div(1, add(z, 2));
  Value u = fma(halfT, 2 / fit.radius, -fit.middle / fit.radius);
  Value gauss = mul(exp(mul(z, sub(0.0, z))), halfT);
  Value tail = mul(gauss, polynomial(u, fit.coefficients));
  return ifLess(x, 0.0, tail, sub(1, tail));
}

Value Expander::activate(ops::Activation kind, Value x, double alpha,
                         double beta) {
  using enum ops::Activation;
  switch (kind) {
  case Relu:
    return atLeast(x, 0);
  case LeakyRelu:
    return ifLess(x, 0.0, mul(x, alpha), x);
  case Clip:
    return clamp(x, alpha, beta);
  case Abs:
    return abs(x);
  case Sqrt:
    return sqrt(x);
  case Scale:
    return mul(x, alpha);
  case Sigmoid:
    return overOnePlusExp(1, sub(0.0, x));
  case HardSigmoid:
    return clamp(fma(x, alpha, beta), 0, 1);
  case Swish:
    return overOnePlusExp(x, mul(x, -alpha));
  case HardSwish:
    return mul(x, mul(clamp(add(x, 3), 0, 6), 1.0 / 6));
  case Tanh:
    return tanh(x);
  case Mish: {
    // tanh(log(1 + e)) is n / (n + 2), for n = e (e + 2).
    Value e = exp(atMost(x, 20));
    Value n = mul(e, add(e, 2));
    return mul(x, div(n, add(n, 2)));
  }
  case GeluErf:
    return mul(x, normalCdf(x));
  case GeluTanh: {
    // (1 + tanh y) / 2 is the sigmoid of 2y.
    double scale = -2 * std::sqrt(2 / std::numbers::pi);
    return overOnePlusExp(x, mul(x, fma(mul(x, x), scale * 0.044715, scale)));
  }
  }
  llvm_unreachable("unknown activation");
}

Value applyEpilogue(IndexBuilder &builder, ArrayRef<Activate> epilogue,
                    Value value) {
  for (const Activate &step : epilogue)
    value = ops::ActivateOp::create(builder, value, step.kind, step.alpha,
                                    step.beta);
  return value;
}

Value expandActivation(ops::IndexBuilder &builder, ops::ActivateOp op) {
  return Expander(builder, op.getType())
      .activate(op.getKind(), op.getInput(), op.getAlpha().convertToDouble(),
                op.getBeta().convertToDouble());
}

} // namespace opsmith::codegen
