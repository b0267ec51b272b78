#pragma once

#include "codegen/cpu/Prefetch.h"
#include "codegen/cpu/toomcook/Matrices.h"
#include "codegen/form/Form.h"

namespace opsmith::codegen {

/// The axes of one transformed slide. A position and a tap within one transform
/// meet at a place in its window, and the transform has as many points.
struct Transform {
  int position, tap, place, point;
  ToomCookMatrices matrices;
  bool reversed;
};

/// Which of a transform's axes an operand has, and the matrix for it.
struct Side {
  int Transform::*axis;
  llvm::SmallVector<double> ToomCookMatrices::*matrix;
};

inline constexpr Side windowSide{&Transform::place, &ToomCookMatrices::window};
inline constexpr Side tapSide{&Transform::tap, &ToomCookMatrices::taps};
inline constexpr Side positionSide{&Transform::position,
                                   &ToomCookMatrices::positions};

/// A form with a Toom-Cook schedule, split so that each transform, block and
/// task has axes of its own, and with axes for the places and the points.
class PointForm {
public:
  explicit PointForm(Form scheduled);

  /// The first input, with every element that a transform reads. That includes
  /// those which only positions or taps past the last would multiply.
  Access transformedElements() const;
  /// The same elements, by places rather than by positions and taps.
  Access windows() const;
  /// Whether the axis counts the positions or the taps of one transform.
  bool isInsideTransform(int axis) const;
  Side resultSide() const { return findsFilter ? tapSide : positionSide; }
  int channelOf(Side side) const {
    return side.axis == windowSide.axis ? windowChannel : laneChannel;
  }

  /// Room for `operand` over `axes`, with its first `transformed` slides as
  /// points. The products read it row by row, and point by point.
  Access allocate(IndexBuilder &builder, llvm::ArrayRef<Axis> axes,
                  const Access &operand, Side side, size_t transformed,
                  bool isPacked = false) const;

  /// Builds the matrix product at each point.
  void multiply(Prefetcher &prefetcher, const Access &lhs, const Access &rhs,
                const Access &products, bool accumulates) const;

  Form form;
  llvm::SmallVector<Transform, 3> transforms;
  bool findsFilter;
  int windowChannel, laneChannel;
  /// In the products' register tile.
  int64_t rows = 1;

private:
  int axisNamed(mlir::StringAttr name) const;
  mlir::StringAttr splitOff(mlir::StringAttr name, int64_t size);
  void splitBlocks();
  void addTransform(int position, int tap);
  const Access &filter() const {
    return findsFilter ? form.outs[0] : form.ins[1];
  }
  void skipMissingPoints(Access &input) const;
};

/// Keeps the axes that an access uses, and sums those that the output does not.
void keepUsedAxes(Form &form);

} // namespace opsmith::codegen
