// Tensors in the CPU's memory, for callers that have no array library.
#pragma once

#include "opsmith/opsmith.h"

namespace opsmith {

/// Returns a tensor of zeros, which the caller frees with its deleter.
DLManagedTensor *allocateTensor(const opsmith_tensor_info &info);

/// Copies between any two layouts. Refuses unequal dtypes or shapes.
void copyTensor(const DLTensor *from, const DLTensor *to);

} // namespace opsmith
