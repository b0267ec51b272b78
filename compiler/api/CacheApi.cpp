// The C functions for the cache on disk.
#include "compiler/api/Handles.h"
#include "compiler/api/StoredKernel.h"
#include "compiler/tune/Records.h"
#include "runtime/Environment.h"

using namespace opsmith;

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

opsmith_status opsmith_clear_disk_cache(int64_t *kernels) {
  return produce(kernels, [] { return getDiskCache().clear().kernels; });
}

void opsmith_use_disk_cache(bool use) { useDiskCache(use); }
