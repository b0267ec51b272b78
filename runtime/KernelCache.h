#pragma once

#include "runtime/KernelImage.h"

#include <functional>
#include <future>
#include <list>
#include <mutex>
#include <optional>
#include <unordered_map>

namespace opsmith {

struct CacheCounters {
  int64_t hits = 0, diskHits = 0, compiles = 0, evictions = 0;
  int64_t kernels = 0, bytes = 0; ///< Held now.
};

/// Kernels in memory, by key. Safe for any number of threads.
///
/// Past the limit it lets go of the least recently used. Code stays mapped for
/// as long as anyone else holds it.
class KernelCache {
public:
  using Kernel = std::shared_ptr<const KernelCode>;

  explicit KernelCache(int64_t limitBytes) : limitBytes(limitBytes) {}

  /// Returns the kernel for `key`, from `fetch` if there is none, and failing
  /// that from `build`. Others that ask meanwhile wait for it, and share its
  /// exception if it fails; a failure is not remembered.
  ///
  /// Unless `label` is empty, each event of this kernel prints one line to
  /// standard error that ends with it.
  Kernel get(const std::string &key, const std::function<KernelCode()> &build,
             const std::string &label = {},
             const std::function<std::optional<KernelCode>()> &fetch = {});

  /// Makes the next `get` of `key` a miss.
  void forget(const std::string &key);

  CacheCounters getCounters() const;

private:
  struct Entry {
    std::string key, label;
    Kernel kernel;
    int64_t bytes;
  };

  /// Returns the entries that made room, to be destroyed outside the lock.
  std::list<Entry> insert(Entry entry);
  /// Moves an entry to `removed`.
  void remove(std::list<Entry>::iterator entry, std::list<Entry> &removed);

  const int64_t limitBytes;
  mutable std::mutex mutex;
  std::list<Entry> entries; ///< The most recently used first.
  std::unordered_map<std::string_view, std::list<Entry>::iterator> index;
  std::unordered_map<std::string, std::shared_future<Kernel>> building;
  CacheCounters counters;
};

} // namespace opsmith
