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
  /// A buffer larger than this is freed when its lease ends.
  static constexpr int64_t keptBytes = int64_t{256} << 20;

  /// Lends at least `bytes` of the buffer while it lives. Leases do not nest.
  class Lease {
  public:
    Lease(ReusedBuffer &owner, int64_t bytes) : owner(owner) {
      if (bytes > owner.capacity)
        owner.reallocate(bytes);
    }
    Lease(const Lease &) = delete;
    Lease &operator=(const Lease &) = delete;
    ~Lease() {
      if (owner.capacity > keptBytes)
        owner = ReusedBuffer();
    }

    std::byte *data() const { return owner.buffer.data(); }

  private:
    ReusedBuffer &owner;
  };

private:
  void reallocate(int64_t bytes);

  Buffer buffer;
  int64_t capacity = 0;
};

} // namespace opsmith
