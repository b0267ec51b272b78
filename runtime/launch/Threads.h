// The one place where work meets threads. It borrows the host's OpenMP pool,
// because a second spinning pool beside it would halve the speed of both.
#pragma once

#include "runtime/launch/Shares.h"

#include <cstdint>
#include <functional>

namespace opsmith {

/// The threads that a large parallelFor from this thread would use.
int threadCount();

namespace detail {
void shareTasks(int64_t tasks, int64_t taskNanoseconds,
                const std::function<void(int64_t, int64_t)> &body);
} // namespace detail

/// Calls `body(first, last)` on ranges that together cover [0, tasks) once.
///
/// Each thread starts on a contiguous share and then helps the others. Little
/// work, a caller that finds the pool busy, and a forked child stay on the
/// calling thread. If `body` throws, one of its exceptions is thrown here.
template <typename Body>
void parallelFor(int64_t tasks, int64_t taskNanoseconds, const Body &body) {
  if (countWorkers(tasks, taskNanoseconds, 2) > 1)
    detail::shareTasks(tasks, taskNanoseconds, std::cref(body));
  else if (tasks > 0)
    body(0, tasks);
}

} // namespace opsmith
