#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace opsmith {

inline constexpr int64_t hugePageBytes = int64_t{2} << 20;

/// Zeroed memory, aligned for kernels. A large buffer lies on huge pages, since
/// a packed filter is walked too fast for the TLB.
class Buffer {
public:
  Buffer() = default;
  /// Throws if the memory cannot be had.
  explicit Buffer(int64_t bytes);
  /// Memory from elsewhere, such as a GPU, as it is.
  explicit Buffer(std::shared_ptr<std::byte> start) : start(std::move(start)) {}

  std::byte *data() const { return start.get(); }

private:
  std::shared_ptr<std::byte> start;
};

/// Memory that one thread uses again from call to call, so that warm calls
/// neither allocate nor fault. It holds zeros, or what its last user left.
class ReusedBuffer {
public:
  /// More than this is given back after use.
  static constexpr int64_t keptBytes = int64_t{256} << 20;

  /// The buffer's memory, until the lease ends. Leases do not nest.
  class Lease {
  public:
    Lease(ReusedBuffer &reused, int64_t bytes) : reused(reused) {
      if (bytes > reused.capacity)
        reused.reallocate(bytes);
    }
    Lease(const Lease &) = delete;
    Lease &operator=(const Lease &) = delete;
    ~Lease() {
      if (reused.capacity > keptBytes)
        reused = ReusedBuffer();
    }

    std::byte *data() const { return reused.buffer.data(); }

  private:
    ReusedBuffer &reused;
  };

private:
  void reallocate(int64_t bytes);

  Buffer buffer;
  int64_t capacity = 0;
};

} // namespace opsmith
