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

/// Builds one iteration of a loop from its counter and the carried values, and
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
  /// Upper bounds on its iterations, and on those of all loops inside one
  /// iteration.
  int64_t iterations, innerIterations;
  /// The additions to each sum in one iteration of the innermost loop.
  int64_t additions;
  /// The sums come first among the carried values, and are this many.
  size_t sums;
};

/// Describes the first of the nested loops along `axes`, over all its extent.
SumLoop outermostLoop(const Form &form, llvm::ArrayRef<int> axes,
                      int64_t additions, size_t sums);

/// Builds a loop of a sum, as `buildLoop` does. A long one becomes loops over
/// groups: 3,000 products, one in each iteration, are added as
///
///     for group in 0..3:  total += sum of min(1024, 3000 - 1024 * group) terms
llvm::SmallVector<mlir::Value>
buildSumLoop(IndexBuilder &builder, const Form &form, const SumLoop &loop,
             mlir::ValueRange carried, LoopBody body);

/// An upper bound on the iterations of nested loops along `axes`.
int64_t mostIterations(const Form &form, llvm::ArrayRef<int> axes);

} // namespace opsmith::codegen
