#include "engine/Caches.h"

#include "runtime/process/Background.h"
#include "runtime/process/Environment.h"

#include <atomic>

namespace opsmith {

KernelCache &getKernelCache() {
  static KernelCache cache(cacheLimitBytes());
  return cache;
}

static std::atomic<bool> isDiskWanted = true;

bool usesDiskCache() { return isDiskWanted && !cacheFolder().empty(); }

DiskCache getDiskCache() { return {cacheFolder(), cacheLimitBytes()}; }

void useDiskCache(bool isUsed) { isDiskWanted = isUsed; }

void finishCompiles(const std::function<bool()> &goesOn) {
  for (const KernelCache::Kernel &kernel : getKernelCache().listUnfinished())
    kernel->finishInBackground();
  waitForBackground(goesOn);
}

} // namespace opsmith
