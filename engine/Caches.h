// The process's two caches of kernels.
#pragma once

#include "runtime/cache/DiskCache.h"
#include "runtime/cache/KernelCache.h"

namespace opsmith {

KernelCache &getKernelCache();

/// Its path is empty if the process has no cache on disk.
DiskCache getDiskCache();

/// Sets whether compiles read and write kernels on disk. They do at first.
void useDiskCache(bool isUsed);
bool usesDiskCache();

/// Has LLVM optimise each cached kernel that still awaits it, and returns once
/// all work in the background is done, or `goesOn` returns false.
void finishCompiles(const std::function<bool()> &goesOn);

} // namespace opsmith
