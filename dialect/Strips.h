#pragma once

#include <cstdint>

namespace opsmith::ops {

/// How much of a block goes through Toom-Cook's transforms at a time. These are
/// the values of a schedule that does not name them.
struct Strips {
  /// Channels are transformed in strips of this many vectors, which read whole
  /// cache lines.
  int64_t vectors = 4;
  /// Tiles are transformed in strips of this size, so that what one axis's
  /// transform leaves for the next stays in the L1 cache.
  int64_t bytes = 20 << 10;
  /// Tiles are staged in batches of this size, to stay in the L2 cache.
  int64_t batchBytes = 1 << 20;
};

} // namespace opsmith::ops
