// The loops of a sum, cut so that no running sum takes too many terms.
//
// Each addition to a float32 may lose 2^-24 of the running sum, and the losses
// add up if the terms are alike. A result may lose 1e-4 of its terms'
// magnitudes, which allows about 1,600 additions between a term and the result.
// So long loops add their terms in groups, each of which starts from zero.
#pragma once

#include "codegen/form/Form.h"

namespace opsmith::codegen {

/// The most groups, blocks or parts that one running sum takes.
inline constexpr int64_t mostAddedParts = 256;

/// Builds one step of a loop from its counter and the carried values, and
/// returns the next of those.
using LoopBody = llvm::function_ref<llvm::SmallVector<mlir::Value>(
    Index, llvm::SmallVector<mlir::Value>)>;

/// Builds a loop, and returns the values that it carries out.
llvm::SmallVector<mlir::Value> buildLoop(IndexBuilder &builder, Index begin,
                                         Index end, int64_t step,
                                         mlir::ValueRange carried,
                                         LoopBody body);

/// A loop over the terms of a form's sums.
struct SumLoop {
  Index begin, end;
  /// Upper bounds on its steps, and on those of all loops inside one step.
  int64_t steps, innerSteps;
  /// The additions to each sum in one step of the innermost loop.
  int64_t additions;
  /// The sums come first among the carried values, and are this many.
  size_t sums;
};

/// The same for a loop of a sum. If it is long, it becomes loops over groups.
llvm::SmallVector<mlir::Value>
buildSumLoop(IndexBuilder &builder, const Form &form, const SumLoop &loop,
             mlir::ValueRange carried, LoopBody body);

/// An upper bound on the steps of nested loops along `axes`.
int64_t mostSteps(const Form &form, llvm::ArrayRef<int> axes);

} // namespace opsmith::codegen
