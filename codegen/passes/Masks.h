// Masked loads and stores, in the cheapest form that the target has. Each
// function builds a replacement, or nothing if the op is best left as it is.
#pragma once

#include "dialect/Ops.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace opsmith::codegen {

mlir::Value legalizeMask(ops::IndexBuilder &builder, ops::TargetAttr target,
                         mlir::vector::MaskedLoadOp load);
bool legalizeMask(ops::IndexBuilder &builder, ops::TargetAttr target,
                  mlir::vector::MaskedStoreOp store);

} // namespace opsmith::codegen
