#pragma once

#include "runtime/gpu/simulator/Request.h"
#include "runtime/process/Memory.h"

#include <array>
#include <cstddef>
#include <vector>

namespace opsmith::simulator {

/// The shared memory of one block at a time. It throws on any two accesses to
/// a byte that no barrier orders, unless both read or both are atomic. So a
/// race is found in whatever order the threads happen to run.
class SharedMemory {
public:
  SharedMemory(int64_t bytes, int64_t threads);

  /// Starts a block. Every float that it has not written is NaN.
  void reset();
  void synchronizeBlock() { blockBarrier = ++now; }
  void synchronizeWarp(int warp) { warpBarriers[warp] = ++now; }

  /// Checks and records an access, and returns where it lies.
  std::byte *touch(int thread, const char *site, const Request &request);

  /// An asynchronous copy. Until it ends, not even its own thread may touch
  /// the bytes, and after that others still need a barrier.
  void beginCopy(int thread, const char *site, const Request &request);
  std::byte *endCopy(const Request &request);

private:
  struct Use {
    const char *site = nullptr;
    uint32_t time = 0;
    int16_t thread = -1;
    bool isAtomic = false, isInFlight = false;
  };

  /// Two reads are enough: if they are of two warps, any write races with one.
  struct History {
    Use write;
    std::array<Use, 2> reads;
  };

  bool precedes(const Use &earlier, int thread) const;
  void recordRead(History &history, const Use &read) const;

  /// Aligned, since the host's vector instructions trust the kernel's word.
  Buffer values;
  std::vector<History> histories; ///< One for each byte.
  /// It ticks at each barrier.
  uint32_t now = 0, blockBarrier = 0;
  std::vector<uint32_t> warpBarriers;
};

} // namespace opsmith::simulator
