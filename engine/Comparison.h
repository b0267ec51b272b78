// Lets the reference fill and check a caller's tensors. No problem here may
// have an open extent.
#pragma once

#include "engine/Problem.h"
#include "opsmith/opsmith.h"
#include "reference/View.h"

namespace opsmith {

/// Checks `tensor` against `argument`, and views it as the reference does.
reference::View viewOf(const Argument &argument, const DLTensor *tensor);

/// Fills `tensor` with random values that suit the input at `position`.
void fillRandom(const Problem &problem, size_t position, uint64_t seed,
                const DLTensor *tensor);

/// Writes an entry of `comparisons` for each of `outputs`, which says how far
/// it is from the reference's result on `inputs`.
void compareWithReference(const Problem &problem, const DLTensor *const *inputs,
                          const DLTensor *const *outputs,
                          opsmith_comparison *comparisons);

} // namespace opsmith
