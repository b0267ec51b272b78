#pragma once

#include "runtime/cache/DiskCache.h"

namespace opsmith {

/// The place on disk of one problem's kernel, for one target and schedule.
class StoredKernel {
public:
  /// `key` is that of the cache in memory, and `label` that of logEvent.
  StoredKernel(const std::string &key, const std::string &tunedSchedule,
               std::string label);

  std::optional<KernelImage> read() const;
  void write(const KernelImage &image) const;

private:
  std::string label;
  /// Adds the build and the tuned schedule.
  std::string diskKey;
};

} // namespace opsmith
