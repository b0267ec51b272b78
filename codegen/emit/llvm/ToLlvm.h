#pragma once

#include "mlir/IR/BuiltinOps.h"

#include <memory>

namespace llvm {
class LLVMContext;
class Module;
} // namespace llvm

namespace opsmith::codegen {

/// Adds the dialects and translations that `translateToLlvm` needs.
void registerLlvmTranslation(mlir::DialectRegistry &registry);

/// Converts a module of low IR, in place, to the `llvm` dialect.
mlir::LogicalResult convertToLlvmDialect(mlir::ModuleOp module);

std::unique_ptr<llvm::Module> translateToLlvm(mlir::ModuleOp module,
                                              llvm::LLVMContext &context);

} // namespace opsmith::codegen
