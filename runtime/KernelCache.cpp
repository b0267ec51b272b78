#include "runtime/KernelCache.h"

#include <chrono>
#include <cstdio>

namespace opsmith {

using Clock = std::chrono::steady_clock;

static void report(const char *event, Clock::time_point start,
                   const KernelCode &code, const std::string &label) {
  if (label.empty())
    return;
  std::chrono::duration<double, std::milli> time = Clock::now() - start;
  std::fprintf(stderr, "opsmith event=%s ms=%.3f bytes=%lld %s\n", event,
               time.count(), static_cast<long long>(code.bytes), label.c_str());
}

KernelCache::Kernel KernelCache::get(const std::string &key,
                                     const std::function<KernelCode()> &build,
                                     const std::string &label) {
  Clock::time_point start = Clock::now();
  std::unique_lock lock(mutex);
  auto hit = [&](Kernel kernel) {
    ++counters.hits;
    lock.unlock();
    report("hit", start, *kernel, label);
    return kernel;
  };
  if (auto found = index.find(key); found != index.end()) {
    entries.splice(entries.begin(), entries, found->second);
    return hit(found->second->kernel);
  }
  if (auto found = building.find(key); found != building.end()) {
    std::shared_future<Kernel> pending = found->second;
    lock.unlock();
    const Kernel &kernel = pending.get();
    lock.lock();
    return hit(kernel);
  }

  std::packaged_task<Kernel()> task(
      [&] { return std::make_shared<const KernelCode>(build()); });
  std::shared_future<Kernel> pending = task.get_future();
  building.emplace(key, pending);
  lock.unlock();
  task();
  lock.lock();
  building.erase(key);
  Kernel kernel = pending.get();
  ++counters.compiles;
  std::list<Entry> evicted =
      insert({key, label, kernel,
              kernel->bytes + std::ssize(key) + std::ssize(label)});
  lock.unlock();

  report("compile", start, *kernel, label);
  for (const Entry &entry : evicted)
    report("evict", Clock::now(), *entry.kernel, entry.label);
  return kernel;
}

std::list<KernelCache::Entry> KernelCache::insert(Entry entry) {
  std::list<Entry> evicted;
  counters.bytes += entry.bytes;
  entries.push_front(std::move(entry));
  index.emplace(entries.front().key, entries.begin());
  while (counters.bytes > limitBytes) {
    counters.bytes -= entries.back().bytes;
    ++counters.evictions;
    index.erase(entries.back().key);
    evicted.splice(evicted.end(), entries, std::prev(entries.end()));
  }
  counters.kernels = std::ssize(entries);
  return evicted;
}

CacheCounters KernelCache::getCounters() const {
  std::scoped_lock lock(mutex);
  return counters;
}

} // namespace opsmith
