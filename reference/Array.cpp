#include "reference/Array.h"

#include "spec/Wording.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <fstream>
#include <numeric>

namespace opsmith::reference {

int64_t checkRoom(int64_t count, int64_t elementBytes) {
  // The loops hold a few copies of a tensor at once.
  constexpr double copies = 3, mebibyte = 1 << 20, worthAsking = 256;
  double needed = copies * double(count) * double(elementBytes) / mebibyte;
  if (needed < worthAsking)
    return count;
  std::ifstream memory("/proc/meminfo");
  for (std::string word; memory >> word;)
    if (int64_t kibibytes = 0; word == "MemAvailable:" && memory >> kibibytes &&
                               needed > double(kibibytes >> 10))
      throw std::runtime_error(
          concat("out of memory: the reference needs ", int64_t(needed),
                 " MiB more, but there are ", kibibytes >> 10));
  return count;
}

View permute(const View &view, std::span<const int64_t> axes) {
  View result{view.data, view.dtype};
  for (int64_t axis : axes) {
    result.shape.push_back(view.shape[axis]);
    result.strides.push_back(view.strides[axis]);
  }
  return result;
}

Numbers moveAxis(Numbers array, int64_t from, int64_t to) {
  int64_t last = std::ssize(array.shape) - 1;
  int64_t moved = from < 0 ? last : from;
  Integers axes(array.shape.size());
  std::iota(axes.begin(), axes.end(), 0);
  std::erase(axes, moved);
  axes.insert(axes.begin() + (to < 0 ? last : to), moved);
  return readNumbers(permute({array.values.data(), &findDType("float64"),
                              array.shape, denseStrides(array.shape)},
                             axes));
}

template <typename T>
static T load(const void *element) {
  T value;
  std::memcpy(&value, element, sizeof value);
  return value;
}

template <typename T>
static void store(void *element, T value) {
  std::memcpy(element, &value, sizeof value);
}

static double readNumber(const void *element, const DType &dtype) {
  if (dtype.kind == DType::Kind::Bfloat)
    return std::bit_cast<float>(uint32_t(load<uint16_t>(element)) << 16);
  if (dtype.bytes == 2)
    return load<_Float16>(element);
  return dtype.bytes == 4 ? load<float>(element) : load<double>(element);
}

void writeNumber(void *element, const DType &dtype, double value) {
  if (dtype.kind == DType::Kind::Bfloat) {
    auto bits = std::bit_cast<uint32_t>(float(value));
    store(element, uint16_t((bits + 0x7fff + (bits >> 16 & 1)) >> 16));
  } else if (dtype.bytes == 2) {
    store(element, _Float16(value));
  } else if (dtype.bytes == 4) {
    store(element, float(value));
  } else {
    store(element, value);
  }
}

double roundTo(const DType &dtype, double value) {
  std::byte element[sizeof(double)];
  writeNumber(element, dtype, value);
  return readNumber(element, dtype);
}

Numbers readNumbers(const View &view) {
  Numbers result(view.shape);
  forEachElement(view, [&](int64_t flat, const std::byte *element) {
    result.values[flat] = readNumber(element, *view.dtype);
  });
  return result;
}

Bits makeBits(Integers shape, const DType &dtype) {
  shape.push_back(dtype.bytes);
  return Bits(std::move(shape));
}

Bits readBits(const View &view) {
  Bits result = makeBits(view.shape, *view.dtype);
  int64_t bytes = view.dtype->bytes;
  forEachElement(view, [&](int64_t flat, const std::byte *element) {
    std::copy_n(element, bytes, &result.values[flat * bytes]);
  });
  return result;
}

} // namespace opsmith::reference
