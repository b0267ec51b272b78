#pragma once

#include "compiler/schedule/LoopNest.h"

namespace opsmith::schedule {

struct RegisterTile {
  Sizes sizes;
  /// From the slowest.
  AxisList lanes;
  /// Along the lane axes, and of sums in all.
  int64_t vectors = 1, sums = 1;

  bool isLane(int axis) const { return llvm::is_contained(lanes, axis); }
  bool variesAlongLanes(const Operand &operand) const {
    return llvm::any_of(lanes, [&](int axis) { return operand.uses(axis); });
  }
};

bool hasLanesAlongSum(const LoopNest &nest, const RegisterTile &tile);

/// The multiply-adds of a tile, before its taps are unrolled. Vectors along a
/// sum add to the same register.
int64_t termsOf(const LoopNest &nest, const RegisterTile &tile);

/// Visits the register tiles that are worth pricing for a reduce.
void forEachRegisterTile(const LoopNest &nest,
                         llvm::function_ref<void(const RegisterTile &)> visit);

} // namespace opsmith::schedule
