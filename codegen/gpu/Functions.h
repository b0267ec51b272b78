#pragma once

#include "mlir/IR/BuiltinOps.h"

namespace opsmith::codegen::gpu {

void registerTranslation(mlir::DialectRegistry &registry);

/// Gives the functions of `ops-gpu-make-functions` their `nvvm` attributes,
/// which only functions of the `llvm` dialect may have.
void markKernels(mlir::ModuleOp module);

} // namespace opsmith::codegen::gpu
