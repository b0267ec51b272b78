// The wanted outputs of each family of ops, in the user's layout.
#pragma once

#include "reference/Bounds.h"

namespace opsmith::reference {

SumsByLabel convolve(const Spec &spec, const Views &inputs);
SumsByLabel runInception(const Spec &spec, const Views &inputs);
Arrays<std::byte> moveData(const Spec &spec, const Views &inputs);

/// The shape of the forward op's output, also for a gradient's spec. The first
/// is [batch, spatial..., channels].
Integers convolvedShape(const Spec &spec);
Integers unpooledShape(const Spec &spec);

} // namespace opsmith::reference
