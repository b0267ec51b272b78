#pragma once

#include "codegen/form/Form.h"

namespace opsmith::codegen {

/// Builds an `ops.activate` for each step of an epilogue.
mlir::Value applyEpilogue(IndexBuilder &builder,
                          llvm::ArrayRef<Activate> epilogue, mlir::Value value);

/// Builds an activation of a float32 or float64 vector from plain arithmetic.
mlir::Value expandActivation(ops::IndexBuilder &builder, ops::ActivateOp op);

} // namespace opsmith::codegen
