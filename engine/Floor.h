// Measures the limits of this machine, on all of its threads.
#pragma once

#include "compiler/Target.h"
#include "opsmith/opsmith.h"
#include "spec/Spec.h"

namespace opsmith {

/// Returns the least time in which any kernel could do the arithmetic of `spec`
/// and move its bytes. `spec` must have no open extent. Refuses a GPU.
opsmith_floor measureFloor(const Spec &spec, const Target &target);

} // namespace opsmith
