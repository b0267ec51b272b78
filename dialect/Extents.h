// What can be said of an index before its open extents are known.
#pragma once

#include "dialect/Index.h"

#include <map>

namespace opsmith::ops {

/// An index with its sums and products multiplied out, so that equal ones
/// cancel. Its arithmetic builds no ops, and wraps.
class Polynomial {
public:
  Polynomial(Index index);

  Polynomial operator+(const Polynomial &other) const;
  Polynomial operator-(const Polynomial &other) const;
  Polynomial operator*(const Polynomial &other) const;
  /// Its value, if that is the same for all extents.
  std::optional<int64_t> constant() const;

private:
  static Polynomial expand(mlir::Value value);

  /// For each product of values.
  std::map<llvm::SmallVector<const void *, 4>, uint64_t> factors;
};

/// Whether `product` is `lhs` times `rhs`, whatever the extents are.
bool isProduct(Index product, Index lhs, Index rhs);

/// The value in the first step of every loop, if each open extent is what the
/// attribute `ops.typical` of its argument says, or else 0.
int64_t typicalValue(Index index);

} // namespace opsmith::ops
