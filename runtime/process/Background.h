// Work that no caller waits for. One thread does it in order, and exists only
// while there is some.
#pragma once

#include <functional>

namespace opsmith {

/// `job` must not throw, and must not use the pool of Threads.h, since OpenMP
/// would start a second one for it. A fork waits for the job in progress, and
/// the child takes up the others when it next calls one of these two.
void runInBackground(std::function<void()> job);

/// Returns once the jobs given so far are done, or `goesOn` returns false. That
/// is asked many times a second.
void waitForBackground(const std::function<bool()> &goesOn);

bool isBackgroundThread();

} // namespace opsmith
