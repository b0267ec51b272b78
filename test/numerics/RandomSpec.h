#pragma once

#include "test/numerics/Dice.h"

namespace opsmith::test {

/// A valid spec of `op`, with dense tensors and no open extent, that the
/// reference computes in milliseconds.
Spec randomSpec(const OpInfo &op, Dice &dice);

/// The gradient of a forward convolution, with all outputs wanted.
Spec gradientOf(const Spec &forward);

/// Leaves about half of the extents open that may be.
Spec withOpenExtents(Spec spec, Dice &dice);

} // namespace opsmith::test
