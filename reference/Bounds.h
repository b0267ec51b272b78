// How far a kernel's results may lie from the exact ones.
#pragma once

#include "reference/Activation.h"
#include "reference/Array.h"

namespace opsmith::reference {

/// The elements of an output before their activation.
struct Sums {
  Numbers exact;
  /// For each, the sum of the magnitudes of its finite terms and its bias.
  Numbers magnitudes;
  Activation activation;
  /// Whether every factor of the terms `isSmallInteger`.
  bool hasSmallIntegers = false;
  /// Marks the sums in which an Inf or NaN may meet a zero of the padding, so
  /// that NaN is right too. It is empty if there are none.
  std::vector<bool> mayBeSpoilt;
};

using SumsByLabel = std::map<std::string, Sums, std::less<>>;

/// Whether sums of products of such numbers are promised to be exact.
bool isSmallInteger(double value);

bool isFinite(const View &view);

/// The absolute values, with zero for those that are not finite.
Numbers magnitudesOf(Numbers numbers);

/// The values that one element of a result may have.
struct Range {
  /// What exact arithmetic gives.
  double exact;
  /// Either may be infinite. Both are NaN if only NaN is right.
  double low, high;
  bool holdsNan = false;

  bool holds(double value) const;
  /// The farthest that a value may lie from `exact`.
  double radius() const;
};

/// The bounds for a spec's dtype and math.
class Bounds {
public:
  explicit Bounds(const Spec &spec);

  /// The bound on the relative L2 error of a whole output.
  double relativeError() const;

  /// The values that element `flat` may have, after the activation and the
  /// rounding to the dtype, if no partial sum overflows.
  Range rangeOf(const Sums &sums, int64_t flat) const;

  /// Whether some order of the terms overflows, and so gives `value`.
  bool mayOverflowTo(const Sums &sums, int64_t flat, double value) const;

  /// Activates `sums` to be the factors of further sums. The new magnitudes are
  /// so large that the bounds of those sums cover the errors of these too.
  Sums activate(Sums sums) const;

  /// 1 for each of such `factors` whose error may change its sign, and else 0.
  Numbers markUncertainSigns(const Sums &factors) const;

private:
  /// Turns an error into magnitudes whose bound is that error.
  double magnitudeOf(double error) const { return error * (1 + 1 / sumShare); }
  Range activateAround(double sum, double slack,
                       const Activation &activation) const;

  const DType &dtype;
  bool roundsToTf32;
  /// A sum's error is at most this share of its magnitudes.
  double sumShare;
  /// An activation's own error is at most this share of its value.
  double activationShare;
  /// The range of the type in which the sums are added.
  double underflow, overflow;
};

} // namespace opsmith::reference
