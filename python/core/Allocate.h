#pragma once

#include "python/core/Exchange.h"

#include <opsmith/opsmith.h>

#include <algorithm>

namespace opsmith::python {

/// Calls `visit(axis, stride)` for each axis, with the stride in elements.
template <typename Visit>
void forEachStride(const opsmith_tensor_info &info, Visit visit) {
  uint64_t dense = 1; // It may wrap in an empty tensor, where it is unused.
  for (int axis = info.rank - 1; axis >= 0; --axis) {
    visit(axis, info.strides ? info.strides[axis] : int64_t(dense));
    dense *= std::max<int64_t>(info.shape[axis], 1);
  }
}

/// Asks for huge pages under a large new tensor, as NumPy does. Faulting small
/// ones in takes longer than most kernels.
void adviseHugePages(void *data, const opsmith_tensor_info &info);

/// Makes a 64-byte aligned tensor with the dtype, shape and strides of `info`,
/// which its `deleter` frees. Unlike opsmith_tensor_allocate, it spends no pass
/// on zeros, and takes one block from malloc.
VersionedTensor *allocate(const opsmith_tensor_info &info);

} // namespace opsmith::python
