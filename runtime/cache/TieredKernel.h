#pragma once

#include "runtime/abi/KernelImage.h"

#include <atomic>
#include <chrono>
#include <functional>
#include <mutex>

namespace opsmith {

/// Code that a faster equal may replace while it runs. Both stay mapped for as
/// long as this lives, and they take the same plans and packs. Safe for any
/// number of threads.
class TieredKernel : public KernelCode,
                     public std::enable_shared_from_this<TieredKernel> {
public:
  using Compile = std::function<KernelCode()>;

  /// Calls that add up to this make a kernel hot. Each counts as at least
  /// `leastCall`, so that many tiny ones do too.
  static constexpr std::chrono::nanoseconds hotTime =
                                                std::chrono::milliseconds(20),
                                            leastCall = hotTime / 128;

  /// Without `compileBetter`, `first` is final. `label` is that of logEvent.
  explicit TieredKernel(KernelCode first, Compile compileBetter = {},
                        std::string label = {});

  bool isFinal() const { return best.load(std::memory_order_acquire); }

  /// Returns `call(code)` for the best code so far. Once the kernel proves hot,
  /// the better code is made in the background.
  template <typename Call>
  auto use(const Call &call) {
    if (const KernelCode *code = best.load(std::memory_order_acquire))
      return call(*code);
    auto start = std::chrono::steady_clock::now();
    auto result = call(*this);
    countCall(std::chrono::steady_clock::now() - start);
    return result;
  }

  /// Makes the better code now, or waits for the thread that does. Throws if
  /// its KernelInfo is not that of the first code.
  void finish();
  /// If that fails, the first code goes on serving.
  void finishInBackground();

private:
  void countCall(std::chrono::nanoseconds time);

  std::mutex mutex;
  Compile compileBetter;
  const std::string label;
  KernelCode better;
  /// Null until it is final.
  std::atomic<const KernelCode *> best;
  std::atomic<uint64_t> nanosecondsRun = 0;
};

} // namespace opsmith
