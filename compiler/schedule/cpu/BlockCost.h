#pragma once

#include "compiler/schedule/cpu/TileCost.h"

namespace opsmith::schedule {

/// A whole schedule of direct sums, and its price.
struct Plan {
  RegisterTile tile;
  Placements placements{};
  AxisList order;
  Sizes block;
  /// The block, but for the summed axes, where a task may take many chunks.
  Sizes task;
  bool prefetches = false;

  double cycles = INFINITY, taskCycles = 0;
  Work work;
};

/// Fills in the plan from `task` on. Its cycles are infinite if a block does
/// not fit the cache, or the plan needs more than `workspaceBytes`.
void price(Plan &plan, const TileCost &tile, double workspaceBytes);

} // namespace opsmith::schedule
