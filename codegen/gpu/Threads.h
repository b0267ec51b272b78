#pragma once

#include "mlir/IR/BuiltinOps.h"

namespace opsmith::codegen {

void registerGpuTranslation(mlir::DialectRegistry &registry);

/// Turns the entry points of a module in the `llvm` dialect into GPU kernels.
/// `pack` and `run` keep their arguments, but thread `i` of the grid runs only
/// task `first + i`.
void giveEachThreadATask(mlir::ModuleOp module);

} // namespace opsmith::codegen
