// Makes a GPU kernel's code from a module that follows runtime/abi/GpuKernel.h.
#pragma once

#include "codegen/emit/llvm/MachineCode.h"

#include "mlir/IR/BuiltinOps.h"

namespace opsmith::codegen {

struct GpuTarget {
  /// The host runs `shapes`, and in a simulation the GPU's functions too.
  LlvmTarget device, host;
  /// The most shared memory that a block may have.
  int64_t sharedBytes;
  bool isSimulated;
};

/// Returns the LLVM IR or the PTX of the GPU's functions, or the host object of
/// the kernel's image. `module` is the translation of `source`, and is used up.
std::string emitGpuCode(mlir::ModuleOp source, llvm::Module &module,
                        const GpuTarget &target, CodeFormat format);

/// Runs the CUDA toolkit's assembler, and returns the cubin.
std::string assemblePtx(const std::string &ptx, const GpuTarget &target);

} // namespace opsmith::codegen
