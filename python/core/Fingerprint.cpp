#include "python/core/Fingerprint.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace opsmith::python {

static constexpr size_t lineBytes = sizeof(Fingerprint);
/// A sample has at least this many lines. They hold 1,024 float32 weights, so
/// a write that changes 1% of the weights is missed once in 30,000 times.
static constexpr size_t leastSampledLines = 64;
/// A sample grows to one line for each filter, but to no more than one line in
/// this many, since a scattered read costs more than the kernel's own.
static constexpr size_t linesPerSampledLine = 64;
/// 2^64 over the golden ratio. It is odd, so a product with it loses no bit,
/// and its multiples fall into no pattern that a filter's layout could share.
static constexpr uint64_t goldenRatio = 0x9e3779b97f4a7c15;

/// Returns the memory from the tensor's first element to its last.
static std::span<const char> bytesOf(const DLTensor &tensor) {
  int64_t first = 0, last = 0, denseStride = 1;
  for (int axis = tensor.ndim; axis-- > 0;) {
    int64_t stride = tensor.strides ? tensor.strides[axis] : denseStride;
    (stride < 0 ? first : last) += stride * (tensor.shape[axis] - 1);
    denseStride *= tensor.shape[axis];
  }
  if (!tensor.data || denseStride == 0)
    return {};
  int64_t elementBytes = tensor.dtype.bits / 8;
  const char *data = static_cast<char *>(tensor.data) + tensor.byte_offset;
  return {data + first * elementBytes, data + (last + 1) * elementBytes};
}

/// Each word of a line has a hash of its own, so that none waits for another.
static void addLine(Fingerprint &hash, const char *line) {
  // A product moves changes only to higher bits, and this brings them back.
  constexpr int rotation = 29;
  for (uint64_t &lane : hash) {
    uint64_t word = 0;
    std::memcpy(&word, line, sizeof word);
    lane = std::rotl((lane ^ word) * goldenRatio, rotation);
    line += sizeof word;
  }
}

/// Starts a hash with the bytes that follow the last whole line.
static Fingerprint hashTail(std::span<const char> bytes) {
  std::array<char, lineBytes> line{};
  std::ranges::copy(bytes.last(bytes.size() % lineBytes), line.begin());
  Fingerprint hash{};
  addLine(hash, line.data());
  return hash;
}

Fingerprint fingerprintWhole(const DLTensor &tensor) {
  std::span<const char> bytes = bytesOf(tensor);
  Fingerprint hash = hashTail(bytes);
  for (size_t line = 0; line < bytes.size() / lineBytes; ++line)
    addLine(hash, &bytes[line * lineBytes]);
  return hash;
}

Sample::Sample(const DLTensor &tensor) : bytes(bytesOf(tensor)) {
  size_t all = bytes.size() / lineBytes;
  size_t filters = tensor.ndim ? tensor.shape[0] : 1;
  size_t count = std::min(filters, all / linesPerSampledLine);
  count = std::min(all, std::max(count, leastSampledLines));
  // The lines are cut into equal parts, and one is taken from each part.
  for (size_t part = 0; part < count; ++part) {
    size_t first = part * all / count, end = (part + 1) * all / count;
    lines.push_back(first + (part * goldenRatio >> 32) % (end - first));
  }
}

void Sample::prefetch() const {
  for (uint32_t line : lines)
    __builtin_prefetch(bytes.data() + line * lineBytes);
}

Fingerprint Sample::fingerprint() const {
  Fingerprint hash = hashTail(bytes);
  for (uint32_t line : lines)
    addLine(hash, bytes.data() + line * lineBytes);
  return hash;
}

} // namespace opsmith::python
