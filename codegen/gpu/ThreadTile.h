#pragma once

#include "codegen/gpu/Bits.h"

namespace opsmith::codegen::gpu {

/// How many threads lie side by side along an axis of a box. Each has the
/// axis's `registers`, and together they cover its `block`, or all of it.
int64_t threadsAlong(const Axis &axis);
int64_t threadsIn(const Form &form);

/// The points of a box that one thread computes. Threads count along the last
/// axis first.
///
/// Along an axis of 16 with a `block` of 8 and 2 `registers`, four threads lie
/// side by side. The second has the origin 2, and the points 0, 1, 8 and 9.
struct ThreadTile {
  ThreadTile(ThreadBlock &block, const Form &form);

  /// The thread's first point.
  Indices origin;
  /// From there, along the parallel and along the summed axes.
  Points results, terms;
  /// Fails for the threads that only fill up the last warp. They get the
  /// origin of another thread.
  mlir::Value isUsed;
};

} // namespace opsmith::codegen::gpu
