#include "engine/Trials.h"

#include "engine/Measure.h"

#include <algorithm>
#include <cmath>

namespace opsmith {

void checkStatic(const Spec &spec) {
  for (const InputSpec &input : spec.inputs)
    if (std::ranges::count(input.shape, openExtent) != 0)
      refuseArray(input, "has the shape ", formatList(input.shape),
                  ", but its -1 extents must be filled in first");
}

void checkSeconds(double seconds) {
  if (!std::isfinite(seconds) || seconds < 0)
    refuse("seconds is ", seconds, ", but must be finite and not negative");
}

reference::View viewOf(const Argument &argument, const DLTensor *tensor) {
  checkData(argument, checkInput(argument, tensor));
  return {reinterpret_cast<void *>(addressOf(*tensor)), argument.dtype,
          argument.staticShape(), stridesOf(*tensor)};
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
