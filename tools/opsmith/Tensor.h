#pragma once

#include "tools/opsmith/Command.h"

#include <span>

namespace opsmith::command {

using Shape = std::vector<int64_t>;

/// Memory on the CPU, which copies of the pointer share.
using Tensor = std::shared_ptr<const DLTensor>;

Tensor allocate(const opsmith_tensor_info &info);
Tensor allocateDense(DLDataType dtype, const Shape &shape);

/// Sets every bit of every element: NaN in any floating-point type.
void poison(const DLTensor &tensor);

Shape shapeOf(const opsmith_tensor_info &info);

/// "1, 2, 3"
std::string join(std::span<const int64_t> extents);

} // namespace opsmith::command
