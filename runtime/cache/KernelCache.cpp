#include "runtime/cache/KernelCache.h"

#include "runtime/process/ForkGuard.h"
#include "runtime/process/Log.h"

#include <chrono>
#include <iomanip>
#include <sstream>

namespace opsmith {

static void report(const char *event,
                   std::chrono::steady_clock::time_point start,
                   const KernelCode &code, const std::string &label,
                   const char *more = "") {
  if (label.empty())
    return;
  std::chrono::duration<double, std::milli> time =
      std::chrono::steady_clock::now() - start;
  std::ostringstream fields;
  fields.imbue(std::locale::classic());
  fields << "ms=" << std::fixed << std::setprecision(3) << time.count()
         << " bytes=" << code.bytes << more;
  logEvent(event, fields.str(), label);
}

void KernelCache::record(const KernelCode &code, Source source,
                         Clock::time_point start, const std::string &label) {
  if (source == Source::Disk)
    report("disk_hit", start, code, label);
  else
    report("compile", start, code, label,
           source == Source::Quick ? " tier=quick" : " tier=llvm");
  std::scoped_lock lock(mutex);
  ++(source == Source::Disk ? counters.diskHits : counters.compiles);
  counters.quickCompiles += source == Source::Quick;
}

KernelCache::Kernel KernelCache::makeKernel(const std::function<Found()> &find,
                                            const std::string &label) {
  Clock::time_point start = Clock::now();
  Found found = find();
  record(found.code, found.source, start, label);
  if (!found.compileBetter)
    return std::make_shared<TieredKernel>(std::move(found.code));

  auto compileBetter = [this, compile = std::move(found.compileBetter), label] {
    Clock::time_point start = Clock::now();
    KernelCode code = compile();
    record(code, Source::Llvm, start, label);
    return code;
  };
  // Room for both tiers.
  found.code.bytes *= 2;
  auto kernel = std::make_shared<TieredKernel>(std::move(found.code),
                                               compileBetter, label);
  std::scoped_lock lock(mutex);
  if (unfinished.size() == unfinished.capacity())
    std::erase_if(unfinished,
                  std::mem_fn(&std::weak_ptr<TieredKernel>::expired));
  unfinished.push_back(kernel);
  return kernel;
}

std::vector<KernelCache::Kernel> KernelCache::listUnfinished() const {
  ForkGuard guard;
  std::scoped_lock lock(mutex);
  std::vector<Kernel> kernels;
  for (const std::weak_ptr<TieredKernel> &weak : unfinished)
    if (Kernel kernel = weak.lock(); kernel && !kernel->isFinal())
      kernels.push_back(std::move(kernel));
  return kernels;
}

KernelCache::Kernel KernelCache::get(const std::string &key,
                                     const std::function<Found()> &find,
                                     const std::string &label) {
  Clock::time_point start = Clock::now();
  std::unique_lock lock(mutex);
  auto hit = [&](Kernel kernel) {
    countHit();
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

  std::packaged_task<Kernel()> task([&] { return makeKernel(find, label); });
  std::shared_future<Kernel> pending = task.get_future();
  building.emplace(key, pending);
  lock.unlock();
  task();
  lock.lock();
  building.erase(key);
  Kernel kernel = pending.get();
  std::list<Entry> evicted =
      insert({key, label, kernel,
              kernel->bytes + std::ssize(key) + std::ssize(label)});
  lock.unlock();

  for (const Entry &entry : evicted)
    report("evict", Clock::now(), *entry.kernel, entry.label);
  return kernel;
}

std::list<KernelCache::Entry> KernelCache::insert(Entry entry) {
  std::list<Entry> evicted;
  // Nothing changes until all memory is allocated.
  std::list<Entry> added{std::move(entry)};
  index.emplace(added.front().key, added.begin());
  counters.bytes += added.front().bytes;
  ++counters.kernels;
  entries.splice(entries.begin(), added);
  while (counters.bytes > limitBytes || counters.kernels > mostKernels) {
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
  CacheCounters now = counters;
  now.hits = hits;
  return now;
}

} // namespace opsmith
