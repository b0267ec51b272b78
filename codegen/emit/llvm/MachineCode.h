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

/// Runs LLVM's back end on `module`, which it changes, and returns the text or
/// the bytes of `format`.
std::string emitCode(llvm::Module &module, const LlvmTarget &target,
                     CodeFormat format);

} // namespace opsmith::codegen
