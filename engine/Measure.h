// Times calls, and the limits of this machine on all of its threads.
#pragma once

#include "compiler/Target.h"
#include "spec/DType.h"

#include "llvm/ADT/STLFunctionalExtras.h"

namespace opsmith {

/// Repeats `call` for about `seconds`. Returns its median time once warm.
double measureMedian(llvm::function_ref<void()> call, double seconds);

/// The seconds of a copy that reads and writes `bytes` in all.
double measureCopy(double bytes);

/// The FLOPs a second of the fastest multiply-add that `target` has for
/// `dtype`.
double measurePeak(const Target &target, const DType &dtype);

} // namespace opsmith
