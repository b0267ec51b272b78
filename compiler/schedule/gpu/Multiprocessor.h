#pragma once

#include <cstdint>

namespace opsmith::schedule::gpu {

/// What the cost model knows of one multiprocessor of a GPU. Times are in its
/// cycles.
struct Multiprocessor {
  /// Each scheduler issues one instruction a cycle, and has one tensor core. A
  /// warp stays with one scheduler.
  int64_t schedulers;
  /// A tensor core is busy this long with one matrix instruction.
  double mmaCycles;
  /// The register file holds this many warps of a product.
  double residentWarps;
  /// The blocks on a multiprocessor share this much shared memory.
  int64_t sharedBytes;
  /// Shared memory and the L1 cache have one data path of this width.
  double sharedBytesPerCycle;
  /// Global memory moves in sectors, each of which takes this long from the L2
  /// cache.
  double sectorBytes, sectorCycles;
  /// A load from global memory takes this long to arrive.
  double latencyCycles;
  /// A barrier stops the warps of a block for this long.
  double barrierCycles;
  /// One more launch on the same stream costs this much.
  double launchCycles;
};

/// An A100 stands for every GPU. The rates are NVIDIA's published ones, and the
/// waits are estimates. None has been fitted to a measurement.
inline constexpr Multiprocessor a100{
    .schedulers = 4,
    // This is the rate of 16-bit floats and TF32. It is used for float64 too,
    // whose true rate is half of it.
    .mmaCycles = 8,
    // It has 65,536 registers, and a thread takes about 128.
    .residentWarps = 16,
    // It has up to 164 KiB, of which the rest is left to the L1 cache.
    .sharedBytes = 144 << 10,
    .sharedBytesPerCycle = 128,
    .sectorBytes = 32,
    .sectorCycles = 1,
    .latencyCycles = 600,
    .barrierCycles = 30,
    // That is about 3 microseconds.
    .launchCycles = 4000};

} // namespace opsmith::schedule::gpu
