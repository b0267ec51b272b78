// Dense copies of tensors, which the reference's loops work on.
#pragma once

#include "reference/View.h"

#include <array>
#include <cstddef>

namespace opsmith::reference {

/// A dense row-major tensor.
template <typename T>
struct Array {
  Array() = default;
  explicit Array(Integers extents, T fill = {})
      : shape(std::move(extents)), values(countElements(shape), fill) {}
  bool operator==(const Array &) const = default;

  Integers shape;
  std::vector<T> values;
};

using Numbers = Array<double>;

/// The bytes of an element of any dtype, followed by zeros.
using Bits = std::array<std::byte, 16>;

/// By label.
template <typename T>
using Arrays = std::map<std::string, Array<T>, std::less<>>;

/// Axis `i` of the result is axis `axes[i]` of `view`.
View permute(const View &view, std::span<const int64_t> axes);

/// As numpy.moveaxis, with -1 for the last axis.
Numbers moveAxis(Numbers array, int64_t from, int64_t to);

/// `view` must have an arithmetic dtype.
Numbers readNumbers(const View &view);
Array<Bits> readBits(const View &view);

/// Stores `value`, rounded to nearest, as an element of an arithmetic `dtype`.
void writeNumber(void *element, const DType &dtype, double value);

} // namespace opsmith::reference
