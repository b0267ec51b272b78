// The quick tier: x86 code straight from the low IR, without LLVM.
#pragma once

#include "codegen/emit/x86/Instruction.h"

#include "mlir/IR/BuiltinOps.h"

namespace opsmith::codegen::x86 {

/// Returns a relocatable object with the functions of `module`, which has been
/// legalized for `isa`. A failure comes with a diagnostic.
mlir::FailureOr<std::string> emitObject(mlir::ModuleOp module, Isa isa);

} // namespace opsmith::codegen::x86
