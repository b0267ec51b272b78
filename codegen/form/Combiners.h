// What each `ops::Combiner` computes, for the tilers of both CPU and GPU.
#pragma once

#include "codegen/form/Arithmetic.h"
#include "codegen/form/Form.h"

namespace opsmith::codegen {

/// Whether the form's result is the sum of its terms, so that it can be cut
/// into parts which are added afterwards.
inline bool isAdditive(const Form &form) {
  return form.combiner == ops::Combiner::Fma ||
         form.combiner == ops::Combiner::Add;
}

/// Builds the running sums of a reduce, which are scalars or vectors. A null
/// sum is one that has no term yet, so its first term needs no instruction.
///
/// A tiler carries a list of values through its loops. For two results, it is
///
///     mean:    [sum0, sum1, count0, count1]
///     others:  [sum0, sum1]
class SumArithmetic : public Arithmetic {
public:
  SumArithmetic(IndexBuilder &builder, const Form &form, mlir::Type type)
      : Arithmetic(builder, type), combiner(*form.combiner) {}

  /// The sum of no terms: minus infinity for a maximum, and else zero.
  Value identity();
  Value orIdentity(Value sum) { return sum ? sum : identity(); }
  /// Takes one more term, or another part of the same sum, into `sum`.
  Value combine(Value sum, Value term);
  Value addProduct(Value sum, Value lhs, Value rhs);

  bool countsTerms() const { return combiner == ops::Combiner::Mean; }
  /// The length of the carried list for that many results.
  size_t carriedFor(size_t results) const {
    return countsTerms() ? 2 * results : results;
  }
  /// Where the count of a mean's terms is in the carried list.
  static size_t countOf(llvm::ArrayRef<Value> carried, size_t result) {
    return carried.size() / 2 + result;
  }
  /// One result before its epilogue, once all its terms are in `carried`.
  Value finish(llvm::ArrayRef<Value> carried, size_t result);

private:
  ops::Combiner combiner;
};

/// The identity as a buffer of `element`s holds it. A load that gives this for
/// a missing element leaves that term out.
mlir::TypedAttr storedIdentity(ops::Combiner combiner, mlir::Type element);

} // namespace opsmith::codegen
