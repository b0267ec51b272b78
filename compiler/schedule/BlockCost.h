#pragma once

#include "compiler/schedule/TileCost.h"

namespace opsmith::schedule {

/// A whole schedule of direct sums, and its price.
struct Plan {
  RegisterTile tile;
  Placements placements{};
  AxisList order;
  Sizes block;
  /// Into how many tasks the sum is cut, and along which axis.
  int64_t parts = 1;
  int partAxis = 0;
  bool prefetches = false;

  double cycles = INFINITY, taskCycles = 0;
  Work work;
};

/// Fills in the plan from `parts` on. Its cycles are infinite if a block does
/// not fit the cache, or the plan needs more than `workspaceBytes`.
void price(Plan &plan, const TileCost &tile, double workspaceBytes);

} // namespace opsmith::schedule
