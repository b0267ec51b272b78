// NumPy's .npy files. It has no name for bfloat16 or the 8-bit floats, which
// are stored as raw elements ("|V2", "|V1").
#pragma once

#include "tools/opsmith/Tensor.h"

namespace opsmith::command {

/// Reads a file in either order of axes or bytes into a dense row-major tensor.
/// Refuses one that is damaged, or whose dtype is not that of `input`.
Tensor readNpy(const std::string &path, const opsmith_tensor_info &input);

void writeNpy(const std::string &path, const DLTensor &tensor);

} // namespace opsmith::command
