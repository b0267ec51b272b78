#pragma once

#include "dialect/Ops.h"

namespace opsmith::codegen {

/// Builds an activation of a float32 or float64 vector from plain arithmetic.
mlir::Value expandActivation(ops::IndexBuilder &builder, ops::ActivateOp op);

} // namespace opsmith::codegen
