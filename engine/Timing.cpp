#include "engine/Timing.h"

#include <algorithm>
#include <chrono>
#include <cmath>

namespace opsmith {

void checkSeconds(double seconds) {
  if (!std::isfinite(seconds) || seconds < 0)
    refuse("seconds is ", seconds, ", but must be finite and not negative");
}

static double timeCalls(llvm::function_ref<void()> call, int64_t count) {
  using Clock = std::chrono::steady_clock;
  Clock::time_point start = Clock::now();
  for (int64_t i = 0; i < count; ++i)
    call();
  return std::chrono::duration<double>(Clock::now() - start).count();
}

std::vector<double> sampleTimes(llvm::function_ref<void()> call,
                                double seconds) {
  constexpr double warmUpShare = 0.2;
  constexpr size_t fewestSamples = 3;
  // Short calls are timed in batches, so that the clock itself does not count.
  constexpr double shortestSample = 50e-6;

  int64_t batch = 1;
  double spent = 0;
  do {
    double time = timeCalls(call, batch);
    spent += time;
    if (time < shortestSample)
      batch *= 2;
  } while (spent < warmUpShare * seconds);

  std::vector<double> samples;
  while (spent < seconds || samples.size() < fewestSamples) {
    double time = timeCalls(call, batch);
    spent += time;
    samples.push_back(time / static_cast<double>(batch));
  }
  std::ranges::sort(samples);
  return samples;
}

double measureMedian(llvm::function_ref<void()> call, double seconds) {
  std::vector<double> samples = sampleTimes(call, seconds);
  return samples[samples.size() / 2];
}

double timeKernel(const BoundKernel &bound, const DLTensor *const *inputs,
                  const DLTensor *const *outputs, double seconds) {
  if (!bound.getTarget().usesDriver())
    return measureMedian([&] { bound.call(inputs, outputs); }, seconds);
  // Enough launches to hide the wait that follows them.
  constexpr int launches = 16;
  double batch = 0;
  auto time = [&](const std::function<void(int)> &run) {
    batch = measureMedian([&] { run(launches); }, seconds);
  };
  bound.call(inputs, outputs, {.time = time});
  return batch / launches;
}

} // namespace opsmith
