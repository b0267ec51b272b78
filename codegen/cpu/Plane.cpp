#include "codegen/cpu/Plane.h"

using namespace mlir;

namespace opsmith::codegen {

/// The image and the channel are the first axes of an indexed move, and the
/// first indices of its accesses.
static constexpr size_t outerAxes = 2;

Plane::Plane(Form whole, Index image, Index channel) : move(std::move(whole)) {
  move.fixAxis(0, image);
  move.fixAxis(0, channel);
  for (Access *access : move.accesses()) {
    for (const Dim &dim : ArrayRef(access->dims).take_front(outerAxes))
      access->base += dim.offset * dim.stride;
    access->dims.erase(access->dims.begin(), access->dims.begin() + outerAxes);
  }
  indexStrides.resize(move.rank());
  windows.resize(move.rank());
  for (int axis = move.rank() - 1; axis >= 0; --axis) {
    Index size = unpooled().dims[axis].size;
    indexStrides[axis] = positions;
    positions *= size;
    windows[axis] = scatters() ? ceilDiv(size + move.indexed.getPads()[axis],
                                         move.indexed.getStrides()[axis])
                               : move.axes[axis].extent;
  }
}

/// Short rows go whole, so that their masks are constant, and several of them
/// share a vector.
SmallVector<int64_t> Plane::laneSizes() const {
  constexpr int64_t mostVectorsInWholeRow = 4;
  SmallVector<int64_t> sizes(move.rank(), 1);
  int64_t room = move.width;
  for (int axis = move.rank() - 1; axis >= 0 && room > 1; --axis) {
    int64_t extent = std::max<int64_t>(windows[axis].constantOr(INT64_MAX), 1);
    bool isRow = axis + 1 == move.rank();
    if (!isRow && (!indexStrides[axis].isConstant() ||
                   windows[axis + 1] != move.axes[axis + 1].extent))
      break;
    sizes[axis] =
        extent <= (isRow ? mostVectorsInWholeRow * room : room) ? extent : room;
    room /= sizes[axis];
  }
  return sizes;
}

} // namespace opsmith::codegen
