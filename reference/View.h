#pragma once

#include "spec/Spec.h"

#include <numeric>

namespace opsmith::reference {

/// A tensor in somebody else's memory.
struct View {
  /// The element whose indices are all zero.
  void *data = nullptr;
  const DType *dtype = nullptr;
  Integers shape;
  /// In elements, of any sign.
  Integers strides;
};

/// By label: "Input", "Filter.2".
using Views = std::map<std::string, View, std::less<>>;

inline int64_t countElements(std::span<const int64_t> shape) {
  return std::accumulate(shape.begin(), shape.end(), int64_t(1),
                         std::multiplies());
}

/// The indices of the element that is number `flat` in row-major order.
inline Integers positionOf(int64_t flat, std::span<const int64_t> shape) {
  Integers position(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; flat /= shape[axis])
    position[axis] = flat % shape[axis];
  return position;
}

/// Calls `visit(flat, address)` for each element, in row-major order.
template <typename Visit>
void forEachElement(const View &view, const Visit &visit) {
  Integers position(view.shape.size());
  int64_t offset = 0, count = countElements(view.shape);
  for (int64_t flat = 0; flat < count; ++flat) {
    visit(flat,
          static_cast<std::byte *>(view.data) + offset * view.dtype->bytes);
    for (size_t axis = position.size(); axis-- > 0;) {
      if (++position[axis] < view.shape[axis]) {
        offset += view.strides[axis];
        break;
      }
      offset -= (view.shape[axis] - 1) * view.strides[axis];
      position[axis] = 0;
    }
  }
}

} // namespace opsmith::reference
