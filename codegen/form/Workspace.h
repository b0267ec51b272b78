#pragma once

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace opsmith::codegen {

/// The bytes of an `ops.scratch`, `ops.packed` or constant `ops.temporary`.
int64_t bytesOf(mlir::Operation *memory);

/// Gives each `ops.scratch` in a block its offset, from `used` on. Room is free
/// again at the end of the block that asked for it. Returns the most in use.
int64_t
layOutScratch(mlir::Block &block, int64_t used,
              llvm::function_ref<void(mlir::Operation *, int64_t)> place);

/// The memory that one call of a tiled kernel needs on all cores, beside its
/// tensors and bound weights. What depends on an open extent does not count.
int64_t workspaceBytes(mlir::func::FuncOp kernel);

} // namespace opsmith::codegen
