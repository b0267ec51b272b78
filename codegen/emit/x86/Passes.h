// The passes that follow selection, in the order in which they run.
#pragma once

#include "codegen/emit/x86/Instruction.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

namespace opsmith::codegen::x86 {

/// Drops what is unused, moves a load that has one user into that user, and
/// brings together the shuffles that share their sources.
void foldInstructions(Function &function);

/// Makes every register a physical one, and lays out the stack frame.
void allocateRegisters(Function &function);

/// A function, or the constants that come before one.
struct Symbol {
  std::string name;
  size_t offset, bytes;
  bool isCode;
};

/// Code that runs at any address that is a multiple of `alignment`.
struct Text {
  static constexpr size_t alignment = 64;
  std::string bytes;
  std::vector<Symbol> symbols;
};

llvm::Expected<Text> encode(llvm::ArrayRef<Function> functions);

/// Returns a relocatable ELF object that holds `text`.
std::string writeObject(const Text &text);

} // namespace opsmith::codegen::x86
