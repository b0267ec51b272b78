// What checking, timing and tuning a kernel share.
#pragma once

#include "engine/BoundKernel.h"
#include "reference/View.h"

namespace opsmith {

/// Refuses a spec with an open extent.
void checkStatic(const Spec &spec);

/// Refuses a duration that no clock could wait for.
void checkSeconds(double seconds);

/// Checks an input or output that has only constant extents, and views it.
reference::View viewOf(const Argument &argument, const DLTensor *tensor);

/// The median seconds of a call. On a GPU, copies from the host do not count.
double timeKernel(const BoundKernel &bound, const DLTensor *const *inputs,
                  const DLTensor *const *outputs, double seconds);

} // namespace opsmith
