#pragma once

#include "codegen/cpu/toomcook/Windows.h"
#include "compiler/schedule/cpu/Search.h"

namespace opsmith::schedule {

/// How one axis of positions is cut into transforms. The defaults are for an
/// axis without taps.
struct Cut {
  int axis = 0, tap = -1;
  int64_t dilation = 1, stride = 1;
  /// In one transform.
  int64_t positions = 1, taps = 1;
  /// Transforms along the positions, in all and in a block.
  int64_t tiles = 1, block = 1;
  /// Transforms along the taps.
  int64_t pieces = 1;
  /// The share of them that lack their last tap, and so skip a point.
  double shortShare = 0;

  int64_t points() const { return positions + taps - 1; }
  double products() const {
    return double(tiles) * double(pieces) * (double(points()) - shortShare);
  }
};

/// A whole Toom-Cook schedule, and its price.
struct ToomCookPlan {
  /// From the fastest in memory.
  llvm::SmallVector<Cut, 4> cuts;
  /// The phases, from the fastest, and those of them that are skewed.
  AxisList phases, skewed;
  /// Whether both halves of the fastest phase are in one block.
  bool joinsHalves = false;
  /// Whether a filter's gradient transforms its second input beforehand, whole.
  bool packs = false;
  /// The blocks of the two channel axes, and the register tile.
  int64_t channels = 0, laneBlock = 0, lanes = 0, rows = 0;
  /// Into how many tasks the lane channels are cut or, for a filter, the sum
  /// along `partAxis`.
  int64_t parts = 1;
  int partAxis = -1;
  /// Whether one task of a filter's gradient takes all the lane channels.
  bool sharesWindows = false;

  double cycles = INFINITY, taskCycles = 0;
  Work work;
};

/// Fills in the plan from `rows` on. Its cycles are infinite if it needs too
/// much memory, or its error could pass the bound.
void price(ToomCookPlan &plan, const LoopNest &nest,
           const codegen::WindowRoles &roles, double workspaceBytes);

} // namespace opsmith::schedule
