// What the schedules of all kinds of form share.
#pragma once

#include "compiler/schedule/Limits.h"
#include "compiler/schedule/LoopNest.h"

namespace opsmith::schedule::gpu {

/// A block of this many threads leaves room for others on its multiprocessor.
inline constexpr int64_t usualThreads = 256;
/// A launch needs this many blocks for each multiprocessor, so that they hide
/// each other's waits and the last round is a small part of the time.
inline constexpr double blocksPerCore = 4;

/// Every axis, from the operand's shortest stride to those that it lacks.
AxisList axesAlong(const LoopNest &nest, const Operand &operand);

/// How many elements along the operand's fastest axis one instruction can take.
int64_t vectorOf(const LoopNest &nest, const Operand &operand);

/// How many boxes cover the summed axes, or the others.
double countBoxes(const LoopNest &nest, const Sizes &box, bool summed);

/// The threads of a block, as they are laid along the axes.
struct ThreadBox {
  explicit ThreadBox(const LoopNest &nest);

  /// Lays at most `room` threads along an axis. Returns how many.
  int64_t layAlong(int axis, int64_t room);
  /// Doubles the results of each thread, up to `times`, while enough blocks are
  /// left. `order` starts with the threads' fastest axis.
  void repeat(llvm::ArrayRef<int> order, int64_t times);
  void writeTo(codegen::Form &form) const;

  const LoopNest &nest;
  /// The extents of one thread, of all threads side by side, and of the box,
  /// which the threads may have to cover several times.
  Sizes registers, covered, box;
};

/// Cuts the sum, whose `block`s are set, into tasks of about `iterations`, or
/// of as many more as the workspace demands.
void splitSum(codegen::Form &form, const LoopNest &nest, const Limits &limits,
              double iterations);

} // namespace opsmith::schedule::gpu
