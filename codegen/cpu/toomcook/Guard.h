// A transform mixes the elements of a tile, so the rounding error of a result
// grows with the largest of them, and not with the result's own terms. The
// guards estimate both before the products, and choose a direct sum wherever
// the error could pass the share that docs/numerics.md promises.
//
// Both guards see a result as a sum of `a[i] * b[i]`, where the `b` are of one
// scale but for a few tiny ones. The largest `a` may meet just those, so the
// magnitudes of the terms add to at least about
//
//     scale * (L1(a) - sqrt(tiny count) * L2(a)) / unevenness.
#pragma once

#include "codegen/cpu/toomcook/Points.h"
#include "codegen/cpu/toomcook/Statistics.h"

namespace opsmith::codegen {

/// What a convolution's guard knows of the filter.
/// A row is the weights of one output channel, in one phase.
struct FilterProfile {
  enum Part : uint8_t {
    /// For each input channel, the usual magnitude of its weights.
    Usual,
    /// Its square, or more if the channel's largest weight stands out further
    /// than those of other channels do.
    SquaredScale,
    /// The rest are of the worst row. This is infinite if a row must be summed
    /// directly whatever the input is.
    TinyCount,
    /// How far the largest weights lie above the usual, times the unevenness.
    Peak,
    /// A row's sum over the sum of its magnitudes, times the unevenness.
    Coherence,
    PartCount
  };

  /// Takes back the parts, which have been inputs of a form while it was split.
  static FilterProfile from(llvm::ArrayRef<Access> inputs);
  const Access &operator[](Part part) const { return parts[part]; }

  llvm::SmallVector<Access, 0> parts;
};

/// Builds the steps that profile the filter of `form`, which is not yet split.
FilterProfile profileFilter(IndexBuilder &builder, const Form &form);

/// Builds a test of whether any result of `points.form`, which is one block of
/// a convolution, needs a direct sum.
mlir::Value needsDirectSum(IndexBuilder &builder, const PointForm &points,
                           const FilterProfile &filter);

/// The direct sum stages the weights of this many terms at a time. They stay
/// near the core, and their running sum keeps a small error.
inline constexpr int64_t directSumTerms = 256;

/// Builds the direct sum of that block.
void buildDirectSum(IndexBuilder &builder, const PointForm &points);

/// The rounding error of a result, over the share of its terms that is allowed.
/// It is for one element of 1 on the side `single` of a transform, and factors
/// of 1 throughout the side `dense`.
double errorOverAllowance(const PointForm &points, Side result, Side single,
                          Side dense);

/// Measures of how magnitudes lie around their scale. Each takes a term from
/// every magnitude.
namespace evenness {

/// A magnitude that is this share of its scale counts as half tiny.
inline constexpr double tinyShare = 1.0 / 512;

/// The term of the tiny count, and the term that `unevenness` takes the mean
/// of. A scale of zero gives zeros.
std::array<mlir::Value, 2> termsOf(Arithmetic &math, mlir::Value magnitude,
                                   Arithmetic::Number scale);
/// It grows with the mean of `scale / magnitude`, without the tiny ones.
mlir::Value unevennessOf(Arithmetic &math, mlir::Value sum, mlir::Value count);
/// Never less than a few, since any few factors may be tiny by chance.
mlir::Value tinyCountOf(Arithmetic &math, mlir::Value sum);

} // namespace evenness

/// The distance from a magnitude to the nearest integer.
mlir::Value fractionOf(Arithmetic &math, mlir::Value magnitude);

/// Below this mean magnitude of each factor, no transform overflows.
inline constexpr double largestSafeMean = 0x1p32;

} // namespace opsmith::codegen
