// The last stretch for a GPU, from a module that follows
// runtime/abi/GpuKernel.h.
#pragma once

#include "codegen/emit/llvm/MachineCode.h"
#include "compiler/Target.h"

#include "mlir/IR/BuiltinOps.h"

namespace opsmith {

/// Returns the LLVM IR or the PTX of the GPU's functions, or the host object of
/// the kernel's image. `module` is the translation of `source`, and is used up.
std::string emitGpuCode(mlir::ModuleOp source, llvm::Module &module,
                        const Target &target, codegen::CodeFormat format);

/// Runs the CUDA toolkit's assembler, and returns the cubin.
std::string assemblePtx(const std::string &ptx, const Target &target);

} // namespace opsmith
