// A window's sums are the transpose of a product of two polynomials. That
// product follows from its values at a few points, the last being infinity.
#include "codegen/cpu/toomcook/Matrices.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/Sequence.h"

#include <cmath>

using namespace llvm;

namespace opsmith::codegen {

/// The points are powers of two, so that two of the matrices are exact. Pairing
/// 1/2 with -2 keeps the entries, and so the error, smaller than 2 with -2
/// would.
static ArrayRef<double> finitePoints(size_t count) {
  static constexpr std::array<double, mostToomCookPoints - 1> usual = {
      0, 1, -1, 0.5, -2, 2, -0.5};
  // The first four of those would make the first result much the worst.
  static constexpr std::array<double, 4> balanced = {0, -1, 0.5, 2};
  return count == balanced.size() ? ArrayRef(balanced)
                                  : ArrayRef(usual).take_front(count);
}

/// The coefficients of the product of `x - root`, from the lowest power.
static SmallVector<double> withRoots(ArrayRef<double> roots) {
  SmallVector<double> coefficients{1};
  for (double root : roots) {
    coefficients.insert(coefficients.begin(), 0);
    for (size_t power = 0; power + 1 < coefficients.size(); ++power)
      coefficients[power] -= root * coefficients[power + 1];
  }
  return coefficients;
}

ToomCookMatrices::ToomCookMatrices(int64_t positionCount, int64_t tapCount,
                                   bool reversed) {
  auto count = size_t(positionCount + tapCount - 1);
  ArrayRef<double> points = finitePoints(count - 1);
  for (size_t row = 0; row < count; ++row) {
    bool isInfinite = row == points.size();
    SmallVector<double> others(points);
    double scale = 1;
    if (!isInfinite) {
      others.erase(others.begin() + row);
      for (double other : others)
        scale *= points[row] - other;
    }
    auto power = [&](int64_t exponent, int64_t exponents) {
      return isInfinite ? double(exponent == exponents - 1)
                        : std::pow(points[row], exponent);
    };
    for (int64_t tap : llvm::seq(tapCount))
      taps.push_back(power(tap, tapCount) / scale);
    for (int64_t position : llvm::seq(positionCount))
      positions.push_back(power(
          reversed ? positionCount - 1 - position : position, positionCount));
    SmallVector<double> lagrange = withRoots(others);
    lagrange.resize(count);
    if (reversed)
      std::reverse(lagrange.begin(), lagrange.end());
    window.append(lagrange);
  }
}

} // namespace opsmith::codegen
