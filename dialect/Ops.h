#pragma once

#include "dialect/Index.h"
#include "dialect/Strips.h"
#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/LoopLikeInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "dialect/Dialect.h.inc"
#include "dialect/Enums.h.inc"

namespace opsmith::ops {

/// The names under which a kernel's function has its TargetAttr and its
/// OptionsAttr, and its module the KernelAttr.
inline constexpr llvm::StringLiteral targetName = "ops.target",
                                     optionsName = "ops.options",
                                     kernelName = "ops.kernel";

/// How the taps of a convolution step over each spatial axis. Only the leading
/// pads are needed: the trailing ones follow from the extents.
struct Window {
  Indices pads;
  llvm::SmallVector<int64_t> strides;
  llvm::SmallVector<int64_t> dilations;
  int64_t groups = 1;
};

/// The type of a tensor of `sizes`, with the element type of `like`.
mlir::RankedTensorType tensorOf(llvm::ArrayRef<Index> sizes, mlir::Value like);

/// The extents of the result of a tensor op.
Indices sizesOf(IndexBuilder &builder, mlir::Value tensor);

} // namespace opsmith::ops

#define GET_ATTRDEF_CLASSES
#include "dialect/Attrs.h.inc"
#define GET_TYPEDEF_CLASSES
#include "dialect/Types.h.inc"
#define GET_OP_CLASSES
#include "dialect/Ops.h.inc"
