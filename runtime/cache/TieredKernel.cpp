#include "runtime/cache/TieredKernel.h"

#include "runtime/process/Background.h"
#include "runtime/process/ForkGuard.h"
#include "runtime/process/Log.h"

#include <bit>
#include <stdexcept>

namespace opsmith {

TieredKernel::TieredKernel(KernelCode first, Compile compile,
                           std::string ownLabel)
    : KernelCode(std::move(first)), compileBetter(std::move(compile)),
      label(std::move(ownLabel)), best(compileBetter ? nullptr : this) {}

void TieredKernel::finish() {
  ForkGuard guard;
  std::scoped_lock lock(mutex);
  if (isFinal())
    return;
  KernelCode compiled = compileBetter();
  // Callers keep the plans and packs that they made for the first code.
  if (compiled.info != info)
    throw std::logic_error(
        "the two tiers differ in a kernel's buffers, packs or steps");
  better = std::move(compiled);
  compileBetter = {};
  best.store(&better, std::memory_order_release);
}

void TieredKernel::finishInBackground() {
  runInBackground([weak = weak_from_this()] {
    if (std::shared_ptr<TieredKernel> kernel = weak.lock())
      tryOrLog("compile_failed", kernel->label, [&] { kernel->finish(); });
  });
}

void TieredKernel::countCall(std::chrono::nanoseconds time) {
  uint64_t added = std::max(time, leastCall).count(), hot = hotTime.count();
  uint64_t before = nanosecondsRun.fetch_add(added, std::memory_order_relaxed);
  // It asks again at each doubling, in case of a failure or a fork.
  if (std::bit_width((before + added) / hot) > std::bit_width(before / hot))
    tryOrLog("compile_failed", label, [&] { finishInBackground(); });
}

} // namespace opsmith
