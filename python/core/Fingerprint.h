// Hashes of a tensor's memory, which show that something has written to it.
#pragma once

#include <dlpack/dlpack.h>

#include <array>
#include <cstdint>
#include <span>
#include <vector>

namespace opsmith::python {

/// A hash as wide as a cache line.
using Fingerprint = std::array<uint64_t, 8>;

/// Hashes every byte of a tensor in the CPU's memory.
Fingerprint fingerprintWhole(const DLTensor &tensor);

/// Some cache lines of a tensor in the CPU's memory: all of a small one, and of
/// a large one a few that are spread over the whole.
class Sample {
public:
  Sample() = default;
  explicit Sample(const DLTensor &tensor);

  /// Starts to fetch the lines. It is safe even if the memory has been freed.
  void prefetch() const;
  /// The memory must still be the tensor's.
  Fingerprint fingerprint() const;

private:
  std::span<const char> bytes;
  std::vector<uint32_t> lines;
};

} // namespace opsmith::python
