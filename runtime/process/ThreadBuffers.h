#pragma once

#include "runtime/process/Memory.h"

namespace opsmith {

/// The memory that one thread keeps between calls, and frees when it ends.
struct ThreadBuffers {
  /// Holds the temporaries and unbound packs of a call that this thread makes.
  ReusedBuffer call;
  /// Holds the scratch memory of a task that this thread runs.
  ReusedBuffer scratch;
};

/// Returns those of the calling thread.
ThreadBuffers &getThreadBuffers();

} // namespace opsmith
