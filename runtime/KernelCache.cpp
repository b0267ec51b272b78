#include "runtime/KernelCache.h"

#include "runtime/Log.h"

#include <chrono>

namespace opsmith {

using Clock = std::chrono::steady_clock;

static void report(const char *event, Clock::time_point start,
                   const KernelCode &code, const std::string &label) {
  if (label.empty())
    return;
  std::chrono::duration<double, std::milli> time = Clock::now() - start;
  logEvent(event,
           "ms=" + std::to_string(time.count()) +
               " bytes=" + std::to_string(code.bytes),
           label);
}

KernelCache::Kernel
KernelCache::get(const std::string &key,
                 const std::function<KernelCode()> &build,
                 const std::string &label,
                 const std::function<std::optional<KernelCode>()> &fetch) {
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

  bool isFetched = false;
  std::packaged_task<Kernel()> task([&] {
    std::optional<KernelCode> code = fetch ? fetch() : std::nullopt;
    isFetched = code.has_value();
    return std::make_shared<const KernelCode>(code ? std::move(*code)
                                                   : build());
  });
  std::shared_future<Kernel> pending = task.get_future();
  building.emplace(key, pending);
  lock.unlock();
  task();
  lock.lock();
  building.erase(key);
  Kernel kernel = pending.get();
  ++(isFetched ? counters.diskHits : counters.compiles);
  std::list<Entry> evicted =
      insert({key, label, kernel,
              kernel->bytes + std::ssize(key) + std::ssize(label)});
  lock.unlock();

  report(isFetched ? "disk_hit" : "compile", start, *kernel, label);
  for (const Entry &entry : evicted)
    report("evict", Clock::now(), *entry.kernel, entry.label);
  return kernel;
}

std::list<KernelCache::Entry> KernelCache::insert(Entry entry) {
  std::list<Entry> evicted;
  counters.bytes += entry.bytes;
  ++counters.kernels;
  entries.push_front(std::move(entry));
  index.emplace(entries.front().key, entries.begin());
  while (counters.bytes > limitBytes) {
    ++counters.evictions;
    remove(std::prev(entries.end()), evicted);
  }
  return evicted;
}

void KernelCache::remove(std::list<Entry>::iterator entry,
                         std::list<Entry> &removed) {
  counters.bytes -= entry->bytes;
  --counters.kernels;
  index.erase(entry->key);
  removed.splice(removed.end(), entries, entry);
}

void KernelCache::forget(const std::string &key) {
  std::list<Entry> removed;
  std::scoped_lock lock(mutex);
  if (auto found = index.find(key); found != index.end())
    remove(found->second, removed);
}

CacheCounters KernelCache::getCounters() const {
  std::scoped_lock lock(mutex);
  return counters;
}

} // namespace opsmith
