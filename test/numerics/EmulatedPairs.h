// Runs a schedule with `pairs` on a CPU that lacks the bfloat16 dot product.
#pragma once

#include "test/numerics/Trial.h"

namespace opsmith::test {

/// The stage of the spec's kernel for an AVX-512 CPU that has the dot product.
std::string emitWithPairs(const Spec &spec, std::string_view stage);

/// Makes the call with that kernel, whose dot products are replaced by plain
/// arithmetic. Returns how many were replaced. The spec has no open extent.
int64_t callWithEmulatedPairs(const Spec &spec, const Call &call);

} // namespace opsmith::test
