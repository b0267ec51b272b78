#include "reference/Bounds.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

namespace opsmith::reference {

/// Products of two integers up to the first, and their sums below the second,
/// are exact in float32 and in TF32.
static constexpr double largestSmallInteger = 255, exactSumLimit = 1 << 24;

/// Rounding each of two factors to 11 bits changes a term by this share.
static constexpr double tf32Share = 1e-3;

/// The tails of gelu, swish and mish multiply an exponential that underflows by
/// a sum that is smaller than this.
static constexpr double underflowGrowth = 1024;

bool isSmallInteger(double value) {
  return std::abs(value) <= largestSmallInteger && value == std::trunc(value);
}

bool isFinite(const View &view) {
  return std::ranges::all_of(readNumbers(view).values,
                             [](double x) { return std::isfinite(x); });
}

Numbers magnitudesOf(Numbers numbers) {
  for (double &value : numbers.values)
    value = std::isfinite(value) ? std::abs(value) : 0;
  return numbers;
}

bool Range::holds(double value) const {
  return std::isnan(value) ? holdsNan : low <= value && value <= high;
}

double Range::radius() const { return std::max(high - exact, exact - low); }

Bounds::Bounds(const Spec &spec)
    : dtype(*spec.inputs.front().dtype),
      roundsToTf32(dtype.bytes == 4 && spec.options.math == Math::Tf32) {
  bool isDouble = dtype.bytes == 8;
  sumShare = isDouble ? 1e-11 : 1e-4 + (roundsToTf32 ? tf32Share : 0);
  activationShare = isDouble ? 1e-12 : 1e-5;
  underflow = underflowGrowth * (isDouble ? DBL_MIN : FLT_MIN);
  overflow = isDouble ? DBL_MAX : FLT_MAX;
}

double Bounds::relativeError() const {
  if (dtype.bytes == 2)
    return dtype.kind == DType::Kind::Bfloat ? 1e-2 : 2e-3;
  if (dtype.bytes == 8)
    return 1e-12;
  return roundsToTf32 ? 2e-3 : 1e-5;
}

Range Bounds::activateAround(double sum, double slack,
                             const Activation &activation) const {
  Range range{activation(sum), NAN, NAN};
  double low = sum - slack, high = sum + slack;
  // The extremes lie at the ends or at the turning point.
  for (double x : {low, high, std::clamp(activation.turningPoint, low, high)}) {
    double value = std::isfinite(sum) ? activation(x) : range.exact;
    double ownError = activation.function && std::isfinite(value) && value != 0
                          ? activationShare * std::abs(value) + underflow
                          : 0;
    range.holdsNan |= std::isnan(value);
    range.low = std::fmin(range.low, value - ownError);
    range.high = std::fmax(range.high, value + ownError);
  }
  // Rounding keeps the order, so it takes the ends to the ends.
  range.low = roundTo(dtype, range.low);
  range.high = roundTo(dtype, range.high);
  return range;
}

Range Bounds::rangeOf(const Sums &sums, int64_t flat) const {
  double sum = sums.exact.values[flat];
  double magnitudes = sums.magnitudes.values[flat];
  if (!std::isfinite(magnitudes))
    return {sums.activation(sum), -INFINITY, INFINITY, /*holdsNan=*/true};
  bool isExact =
      magnitudes == 0 || (sums.hasSmallIntegers && magnitudes < exactSumLimit);
  Range range = activateAround(
      sum, isExact ? 0 : sumShare * magnitudes + underflow, sums.activation);
  range.holdsNan |= !sums.mayBeSpoilt.empty() && sums.mayBeSpoilt[flat];
  return range;
}

bool Bounds::mayOverflowTo(const Sums &sums, int64_t flat, double value) const {
  double sum = sums.exact.values[flat];
  double magnitudes = sums.magnitudes.values[flat] * (1 + 2 * sumShare);
  // Finite terms that overflow may cancel an infinite one.
  if (!std::isfinite(sum))
    return std::isnan(value) && magnitudes > overflow;

  // In some order, all the terms of one sign come first.
  auto overflows = [&](double sign) {
    return magnitudes / 2 + sign * sum / 2 > overflow;
  };
  auto isOverflow = [&](double sign) {
    return overflows(sign) &&
           activateAround(sign * INFINITY, 0, sums.activation).holds(value);
  };
  return isOverflow(1) || isOverflow(-1) ||
         (std::isnan(value) && overflows(1) && overflows(-1));
}

Sums Bounds::activate(Sums sums) const {
  for (int64_t flat = 0; flat < std::ssize(sums.exact.values); ++flat) {
    Range range = rangeOf(sums, flat);
    double &magnitude = sums.magnitudes.values[flat];
    if (std::isnan(magnitude) || magnitude > overflow)
      magnitude = INFINITY;
    else if (std::isfinite(range.exact))
      magnitude = std::abs(range.exact) + magnitudeOf(range.radius());
    else
      magnitude = 0;
    sums.exact.values[flat] = range.exact;
  }
  return {std::move(sums.exact), std::move(sums.magnitudes)};
}

Numbers Bounds::markUncertainSigns(const Sums &factors) const {
  Numbers marks(factors.exact.shape);
  std::ranges::transform(factors.exact.values, factors.magnitudes.values,
                         marks.values.begin(), [&](double x, double magnitude) {
                           return magnitude > 0 &&
                                  magnitude >= magnitudeOf(std::abs(x));
                         });
  return marks;
}

} // namespace opsmith::reference
