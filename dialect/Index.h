#pragma once

#include "mlir/IR/Builders.h"
#include "llvm/ADT/DenseMap.h"

#include <optional>

namespace opsmith::ops {

class IndexBuilder;

/// An extent, offset or stride: a constant, plus an SSA value if it is not
/// known yet. Arithmetic folds where it can and builds `arith` ops where it
/// cannot, so that static and dynamic shapes share one path. Constants saturate
/// at plus or minus INT64_MAX. An Index must not outlive its builder.
class Index {
public:
  Index(int64_t constant = 0) : addend(constant) {}

  bool isConstant() const { return !term; }
  bool is(int64_t value) const { return !term && addend == value; }
  /// The constant part, which is all of it if `isConstant`.
  int64_t constant() const { return addend; }
  int64_t constantOr(int64_t unknown) const { return term ? unknown : addend; }
  /// The part that is not constant.
  Index variable() const { return {builder, term, 0}; }
  /// A value that it never exceeds: INT64_MAX if none is evident.
  int64_t upperBound() const;
  /// Whether the two are known to be equal.
  bool operator==(const Index &other) const {
    return term == other.term && addend == other.addend;
  }

  friend Index operator+(Index lhs, Index rhs);
  friend Index operator-(Index lhs, Index rhs);
  friend Index operator*(Index lhs, Index rhs);
  friend Index min(Index lhs, Index rhs);
  friend Index max(Index lhs, Index rhs);
  /// Rounds down. `divisor` must be positive.
  friend Index floorDiv(Index dividend, Index divisor);
  Index &operator+=(Index other) { return *this = *this + other; }
  Index &operator*=(Index other) { return *this = *this * other; }

private:
  friend class IndexBuilder;
  friend llvm::SmallVector<mlir::Value> dynamicValues(llvm::ArrayRef<Index>);

  Index(IndexBuilder *builder, mlir::Value term, int64_t addend)
      : builder(builder), term(term), addend(addend) {}
  template <typename Op>
  static Index apply(Index lhs, Index rhs);

  IndexBuilder *builder = nullptr;
  mlir::Value term;
  int64_t addend;
};

using Indices = llvm::SmallVector<Index, 6>;

inline Index ceilDiv(Index dividend, Index divisor) {
  return floorDiv(dividend + divisor - 1, divisor);
}

/// The two halves of a mixed list, as ops store it.
llvm::SmallVector<mlir::Value> dynamicValues(llvm::ArrayRef<Index> indices);
llvm::SmallVector<int64_t> staticValues(llvm::ArrayRef<Index> indices);

/// Builds ops inside one function. Index arithmetic and constants are shared,
/// and placed outside every loop that they do not depend on, so the pipeline
/// needs no clean-up passes.
class IndexBuilder : public mlir::ImplicitLocOpBuilder {
public:
  /// Inserts at the end of `entry`, the function's first block.
  explicit IndexBuilder(mlir::Block &entry);
  IndexBuilder(const IndexBuilder &) = delete;
  IndexBuilder &operator=(const IndexBuilder &) = delete;

  Index index(mlir::Value value);
  Indices indices(llvm::ArrayRef<int64_t> statics, mlir::ValueRange dynamics);
  mlir::Value value(Index index);
  mlir::Value constant(mlir::TypedAttr attribute);

  /// Marks a branch whose arms both run often. Hoisting stops at any other.
  static constexpr llvm::StringLiteral oftenTaken = "ops.often_taken";

  /// Moves the insertion point out of the loops that define none of `values`.
  void hoistAbove(mlir::ValueRange values);

private:
  friend class Index;
  template <typename Op>
  mlir::Value shared(mlir::Value lhs, mlir::Value rhs);

  mlir::Block &entry;
  llvm::DenseMap<mlir::Attribute, mlir::Value> constants;
  llvm::DenseMap<
      std::tuple<mlir::TypeID, mlir::Value, mlir::Value, mlir::Block *>,
      mlir::Operation *>
      built;
};

} // namespace opsmith::ops
