// Dense copies of tensors, which the reference's loops work on.
#pragma once

#include "reference/View.h"

#include <cstddef>

namespace opsmith::reference {

/// Returns `count`, or throws if so many elements might not fit in memory. The
/// system would promise it, and then kill the process.
int64_t checkRoom(int64_t count, int64_t elementBytes);

/// A dense row-major tensor.
template <typename T>
struct Array {
  Array() = default;
  explicit Array(Integers extents, T fill = {})
      : shape(std::move(extents)),
        values(checkRoom(countElements(shape), sizeof(T)), fill) {}
  bool operator==(const Array &) const = default;

  Integers shape;
  std::vector<T> values;
};

using Numbers = Array<double>;

/// A tensor of any dtype. Its last axis is that of each element's bytes.
using Bits = Array<std::byte>;

Bits makeBits(Integers shape, const DType &dtype);

/// By label.
template <typename T>
using Arrays = std::map<std::string, Array<T>, std::less<>>;

/// Axis `i` of the result is axis `axes[i]` of `view`.
View permute(const View &view, std::span<const int64_t> axes);

/// As numpy.moveaxis, with -1 for the last axis.
Numbers moveAxis(Numbers array, int64_t from, int64_t to);

/// `view` must have an arithmetic dtype.
Numbers readNumbers(const View &view);
Bits readBits(const View &view);

/// Stores `value`, rounded to nearest, as an element of an arithmetic `dtype`.
void writeNumber(void *element, const DType &dtype, double value);

/// The nearest value of an arithmetic `dtype`, which may be infinite.
double roundTo(const DType &dtype, double value);

} // namespace opsmith::reference
