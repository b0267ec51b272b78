// A form as the cost model sees it: plain numbers, with guesses for the open
// extents. Costs are in cycles of one core.
#pragma once

#include "codegen/form/Form.h"

namespace opsmith::schedule {

/// One number for each axis.
using Sizes = llvm::SmallVector<int64_t, 16>;
using AxisList = llvm::SmallVector<int, 8>;

using codegen::lineBytes;
using codegen::pageBytes;

inline int64_t tilesOf(int64_t extent, int64_t size) {
  return (extent + size - 1) / size;
}

struct Operand {
  struct Subscript {
    llvm::SmallVector<std::pair<int, int64_t>, 3> terms;
    int64_t size;
    bool checked;
  };

  Operand(const codegen::Access &access, const Sizes &extents);

  bool uses(int axis) const { return (usedAxes >> axis) & 1; }
  /// The distinct elements in a box.
  double elements(const Sizes &box) const;
  /// How many elements of a box lie in a row in memory.
  int64_t runLength(const Sizes &box) const;

  uint64_t usedAxes = 0;
  /// Magnitudes, in elements.
  Sizes strides;
  /// The axes that it moves along, from the shortest stride.
  AxisList fastest;
  llvm::SmallVector<Subscript, 6> subscripts;
  int64_t elementBytes;
  double bytes;
};

struct LoopNest {
  LoopNest(const codegen::Form &form, ops::TargetAttr target);

  /// Takes two neighbours along a summed axis as one, of elements twice as
  /// wide.
  void pairUp(int axis);

  int rank() const { return int(extents.size()); }
  bool isSummed(int axis) const { return form.axes[axis].summed; }
  bool isOpen(int axis) const { return !form.axes[axis].extent.isConstant(); }
  /// How many tiles of that size the axis takes. An open extent ends, on
  /// average, in the middle of one.
  double tilesAlong(int axis, int64_t size) const;
  bool hasOpenAxis() const {
    return llvm::any_of(llvm::seq(rank()),
                        [&](int axis) { return isOpen(axis); });
  }
  const Operand &out() const { return operands.back(); }
  llvm::ArrayRef<Operand> ins() const {
    return llvm::ArrayRef(operands).drop_back();
  }
  /// The second input's buffer, if it is a filter.
  ops::BufferOp weights() const;
  /// Whether the first input has a window that moves along the axis.
  bool slidesAlong(int axis) const;
  /// Whether the tensors stay in the cores' own caches from call to call.
  bool fitsCores() const;
  /// Of `fetched` bytes from a buffer of `own` bytes, the share that no cache
  /// has.
  double farShare(double own = 1, double fetched = 1) const;
  /// Whether the output would leave the caches before anyone could read it.
  bool streamsOutput() const;

  const codegen::Form &form;
  ops::TargetAttr target;
  Sizes extents;
  /// The inputs, then the first output.
  llvm::SmallVector<Operand, 3> operands;
  int64_t laneBytes, width;
  double bytes = 0;
  int pairAxis = -1;
};

} // namespace opsmith::schedule
