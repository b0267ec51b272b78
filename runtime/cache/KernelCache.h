#pragma once

#include "runtime/cache/TieredKernel.h"

#include <functional>
#include <future>
#include <list>
#include <mutex>
#include <optional>
#include <unordered_map>

namespace opsmith {

struct CacheCounters {
  int64_t hits = 0, diskHits = 0, compiles = 0, evictions = 0;
  int64_t quickCompiles = 0;      ///< Among `compiles`.
  int64_t kernels = 0, bytes = 0; ///< Held now.
};

/// Kernels in memory, by key. Safe for any number of threads.
///
/// Past either limit it lets go of the least recently used. Code stays mapped
/// for as long as anyone else holds it.
class KernelCache {
public:
  using Kernel = std::shared_ptr<TieredKernel>;

  /// At worst each tier of a kernel takes a mapping of its own. So this many
  /// take at most a quarter of the 65,530 that Linux allows a process.
  static constexpr int64_t mostKernels = 8000;

  enum class Source : uint8_t { Llvm, Quick, Disk };

  /// What a miss comes up with.
  struct Found {
    KernelCode code;
    Source source = Source::Llvm;
    /// Makes LLVM's code, if that is to replace this.
    TieredKernel::Compile compileBetter;
  };

  /// It must outlive its kernels.
  explicit KernelCache(int64_t limitBytes) : limitBytes(limitBytes) {}

  /// Returns the kernel for `key`, from `find` if there is none. Others that
  /// ask meanwhile wait for it, and share its exception if it fails; a failure
  /// is not remembered.
  ///
  /// Unless `label` is empty, each event of this kernel prints one line to
  /// standard error that ends with it.
  Kernel get(const std::string &key, const std::function<Found()> &find,
             const std::string &label = {});

  /// Counts a kernel that a caller found among those that it holds.
  void countHit() { hits.fetch_add(1, std::memory_order_relaxed); }

  /// The kernels whose better code is yet to be made, even evicted ones.
  std::vector<Kernel> listUnfinished() const;

  /// Makes the next `get` of `key` a miss.
  void forget(const std::string &key);

  CacheCounters getCounters() const;

private:
  struct Entry {
    std::string key, label;
    Kernel kernel;
    int64_t bytes;
  };

  using Clock = std::chrono::steady_clock;

  /// Counts and logs code that took since `start` to find.
  void record(const KernelCode &code, Source source, Clock::time_point start,
              const std::string &label);
  Kernel makeKernel(const std::function<Found()> &find,
                    const std::string &label);
  /// Returns the entries that made room, to be destroyed outside the lock.
  std::list<Entry> insert(Entry entry);
  /// Moves an entry to `removed`.
  void remove(std::list<Entry>::iterator entry, std::list<Entry> &removed);

  const int64_t limitBytes;
  mutable std::mutex mutex;
  std::list<Entry> entries; ///< The most recently used first.
  std::unordered_map<std::string_view, std::list<Entry>::iterator> index;
  std::unordered_map<std::string, std::shared_future<Kernel>> building;
  /// Some may be gone or finished.
  std::vector<std::weak_ptr<TieredKernel>> unfinished;
  CacheCounters counters;
  std::atomic<int64_t> hits = 0;
};

} // namespace opsmith
