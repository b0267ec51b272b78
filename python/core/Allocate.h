#pragma once

#include "python/core/Exchange.h"

#include <opsmith/opsmith.h>

namespace opsmith::python {

/// Makes a 64-byte aligned tensor with the dtype, shape and strides of `info`,
/// which its `deleter` frees. Unlike opsmith_tensor_allocate, it spends no pass
/// on zeros, and takes one block from malloc.
VersionedTensor *allocate(const opsmith_tensor_info &info);

} // namespace opsmith::python
