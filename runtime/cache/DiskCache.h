#pragma once

#include "runtime/abi/KernelImage.h"
#include "runtime/cache/PrivateFolder.h"

namespace opsmith {

/// Kernels on disk, one file each, for any number of threads and processes.
/// They have a folder of their own within `path`, so that `path` is quick to
/// list.
///
/// Whatever goes wrong in `find` or `store` makes a miss, never an error. Their
/// `label` is that of logEvent.
class DiskCache {
public:
  struct Usage {
    int64_t kernels = 0, bytes = 0;
  };

  DiskCache(std::filesystem::path path, int64_t limitBytes)
      : path(std::move(path)), limitBytes(limitBytes) {}

  std::optional<KernelImage> find(const std::string &key,
                                  const std::string &label = {}) const;
  /// Then removes the least recently used kernels that are past the limit.
  void store(const std::string &key, const KernelImage &image,
             const std::string &label = {}) const;

  /// These throw a std::system_error if the folder cannot be used.
  Usage getUsage() const;
  /// Returns what it removed, which is kernels and nothing else.
  Usage clear() const;

private:
  /// Adds to the tally, and returns whether the folder is known to be in
  /// bounds.
  bool addToTally(const PrivateFolder &folder, int64_t bytes,
                  PrivateFolder::IfMissing ifMissing) const;
  /// Returns the bytes that are left.
  int64_t trim(const PrivateFolder &folder, const std::string &newest,
               const std::string &label) const;

  std::filesystem::path path;
  int64_t limitBytes;
};

} // namespace opsmith
