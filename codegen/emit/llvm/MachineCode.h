#pragma once

#include "llvm/ADT/StringRef.h"

#include <cstdint>
#include <string>

namespace llvm {
class Module;
} // namespace llvm

namespace opsmith::codegen {

enum class CodeFormat : uint8_t { LlvmIr, Assembly, Object };

/// Compiles a module for a machine that LLVM knows by these names.
std::string emitCode(llvm::Module &module, llvm::StringRef triple,
                     llvm::StringRef cpu, llvm::StringRef features,
                     CodeFormat format);

} // namespace opsmith::codegen
