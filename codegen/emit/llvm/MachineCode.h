#pragma once

#include <cstdint>
#include <string>

namespace llvm {
class Module;
} // namespace llvm

namespace opsmith::codegen {

enum class CodeFormat : uint8_t { LlvmIr, Assembly, Object };

/// A machine, in LLVM's words.
struct LlvmTarget {
  std::string triple, cpu, features;
};

std::string emitCode(llvm::Module &module, const LlvmTarget &target,
                     CodeFormat format);

} // namespace opsmith::codegen
