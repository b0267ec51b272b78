// Times calls by the clock.
#pragma once

#include "engine/BoundKernel.h"

#include "llvm/ADT/STLFunctionalExtras.h"

namespace opsmith {

/// Refuses a duration that no clock could wait for.
void checkSeconds(double seconds);

/// Repeats `call` for about `seconds`. Returns the time of one warm call in
/// each of several samples, the least first.
std::vector<double> sampleTimes(llvm::function_ref<void()> call,
                                double seconds);

/// Returns the median of such samples.
double measureMedian(llvm::function_ref<void()> call, double seconds);

/// Returns the median seconds of a kernel's call. On a GPU, copies from the
/// host do not count.
double timeKernel(const BoundKernel &bound, const DLTensor *const *inputs,
                  const DLTensor *const *outputs, double seconds);

} // namespace opsmith
