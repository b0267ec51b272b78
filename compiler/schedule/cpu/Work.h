// The cost model counts what a schedule does, and multiplies by prices.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace opsmith::schedule {

enum class Cost : uint8_t {
  // In the innermost loop.
  Multiply,   ///< Vector multiply-adds.
  Load,       ///< Vector loads and broadcasts.
  ExcessLoad, ///< Those beyond one for each multiply-add.
  Shuffle,    ///< Shuffles and conversions of inputs.
  Masked,     ///< Loads and stores near an edge.
  Stall,      ///< Cycles in which too few sums are in flight.
  Spill,      ///< Terms of a tile whose shuffles lack registers.
  Iteration,
  InnerLine,    ///< Cache lines from the second level.
  ExcessLine,   ///< Those that the arithmetic is too short to hide.
  FarRow,       ///< Lines of many rows that are pages apart.
  FarIteration, ///< Lines of iterations that are pages apart.
  Aliased,      ///< Loads of rows that share a set of the first level.
  LoopEntry,    ///< Starts of that loop.
  // At the end of a register tile.
  Tile,
  Store,
  StoreShuffle,
  TornStore, ///< Parts of a line whose rest is written much later.
  // In copies.
  CopyVector,
  CopyShuffle,
  CopyRow,
  CopyLine, ///< Lines of a copy that outgrows the first level.
  // From the last level ("near") and from memory ("far").
  NearCopied,
  FarCopied,
  NearInPlace,
  FarInPlace,
  NearPacked,
  FarPacked,
  NearWritten,
  FarWritten,
  NearRow,
  FarRowStart, ///< Starts of a stretch of memory.
  Crowded,     ///< Lines that are fetched ahead into a full cache.
  Evicted,     ///< Those of them that leave it again before they are used.
  Exposed,     ///< Cycles of fetching that no arithmetic can hide.
  // In Toom-Cook.
  TransformVector,
  TransformTerm,
  ScratchLine, ///< Lines of buffers that outgrow the second level.
  Task,
  Count
};

/// Starting one more step, and waiting for its end, costs as much as so many
/// tasks.
inline constexpr double tasksInStepOverhead = 20;

class Work {
public:
  double &operator[](Cost cost) { return counts[size_t(cost)]; }
  double operator[](Cost cost) const { return counts[size_t(cost)]; }
  void add(const Work &other, double times = 1) {
    for (size_t cost = 0; cost < counts.size(); ++cost)
      counts[cost] += other.counts[cost] * times;
  }

  std::array<double, size_t(Cost::Count)> counts{};
};

} // namespace opsmith::schedule
