// Fills in the extents that a spec leaves open.
#pragma once

#include "spec/Spec.h"

#include <dlpack/dlpack.h>

namespace opsmith {

/// Refuses a spec with an open extent.
void checkStatic(const Spec &spec);

/// Gives each input of `spec` the shape of its entry in `inputs`, unless that
/// is null. Refuses a shape that contradicts the spec.
Spec withShapesOf(Spec spec, const DLTensor *const *inputs);

/// Does the same with the shapes of another spec's inputs.
Spec withShapesOf(Spec spec, const Spec &example);

} // namespace opsmith
