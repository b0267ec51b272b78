#pragma once

#include "codegen/cpu/toomcook/Points.h"

namespace opsmith::codegen {

/// Builds the forms that take an operand to Toom-Cook's points, or the products
/// back from them. It transforms one axis at a time, with channels in the
/// lanes:
///
///     window [place h][place w] -> [point h][place w] -> [point h][point w]
///
/// The tiles go through in strips, so that the middle array stays in the cache.
class Transformer {
public:
  Transformer(IndexBuilder &builder, const PointForm &points)
      : builder(builder), points(points), form(points.form) {}

  /// Takes the one input of `part` to its output, which is at the points.
  void toPoints(Form part, Side side);
  /// Takes `products` through the epilogue to the outputs of `block`.
  void writeResults(const Form &block, const Access &products);

  /// Sets `size` on the slowest axes of `operand`, so that the points of the
  /// tiles along the rest fit in `bytes`.
  void cutTiles(Form &part, const Access &operand, Side side, int64_t bytes,
                int64_t Axis::*size) const;

private:
  void applyMatrix(llvm::ArrayRef<Axis> axes, const Access &from,
                   const Access &to, const Transform &transform, Side side,
                   const std::optional<Access> &init = {});
  Form asTransformsSee(Form part, Side side) const;
  void loopOverTiles(Form &part, const Access &operand, Side side,
                     int64_t bytes);
  void fromPoints(Form part);

  IndexBuilder &builder;
  const PointForm &points;
  const Form &form;
};

} // namespace opsmith::codegen
