// The C functions for the caches in memory and on disk.
#include "api/Handles.h"
#include "engine/Caches.h"
#include "engine/tune/Records.h"
#include "runtime/process/Environment.h"

using namespace opsmith;

opsmith_status opsmith_wait() { return opsmith_wait_while(nullptr, nullptr); }

opsmith_status opsmith_wait_while(bool (*goesOn)(void *), void *context) {
  // Not `produce`: a fork that waited for this would hold up the compiles.
  return guard(
      [&] { finishCompiles([&] { return !goesOn || goesOn(context); }); });
}

opsmith_status opsmith_get_cache_info(opsmith_cache_info *info) {
  return produce(info, [] {
    CacheCounters counters = getKernelCache().getCounters();
    return opsmith_cache_info{
        .hits = counters.hits,
        .compiles = counters.compiles,
        .evictions = counters.evictions,
        .kernels = counters.kernels,
        .bytes = counters.bytes,
        .limit_bytes = cacheLimitBytes(),
        .disk_hits = counters.diskHits,
        .quick_compiles = counters.quickCompiles,
        .unoptimised = std::ssize(getKernelCache().listUnfinished())};
  });
}

opsmith_status opsmith_get_disk_cache_info(opsmith_disk_cache_info *info) {
  return produce(info, [] {
    DiskCache::Usage usage = getDiskCache().getUsage();
    return opsmith_disk_cache_info{.folder = cacheFolder().c_str(),
                                   .kernels = usage.kernels,
                                   .bytes = usage.bytes,
                                   .limit_bytes = cacheLimitBytes(),
                                   .records = tune::countRecords()};
  });
}

opsmith_status opsmith_get_records_folder(const char **folder) {
  return produce(folder, [] { return dataFolder().c_str(); });
}

opsmith_status opsmith_clear_disk_cache(int64_t *kernels) {
  return produce(kernels, [] { return getDiskCache().clear().kernels; });
}

void opsmith_use_disk_cache(bool use) { useDiskCache(use); }
