#pragma once

#include "runtime/DiskCache.h"

namespace opsmith {

/// The process's. Its path is empty if there is none.
DiskCache getDiskCache();

/// Whether compiles read and write kernels on disk. They do at first.
void useDiskCache(bool isUsed);

/// The schedule that a compile of `key` takes from a tuning record, if any.
std::string findTunedSchedule(const std::string &key, const std::string &label);

/// What the disk holds for one problem on one target.
class StoredKernel {
public:
  /// `key` is that of the cache in memory, and `label` that of logEvent.
  StoredKernel(const std::string &key, std::string label);

  /// Empty if it has not been tuned.
  const std::string &getSchedule() const { return schedule; }

  std::optional<KernelImage> read() const;
  void write(const KernelImage &image) const;

private:
  std::string label, schedule;
  /// Adds the build and the tuned schedule.
  std::string diskKey;
};

} // namespace opsmith
