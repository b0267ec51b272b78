// The PTX instructions that LLVM has as `llvm.nvvm` intrinsics.
#pragma once

#include "runtime/gpu/simulator/Block.h"

namespace opsmith::simulator {

/// Who must arrive at an instruction before it executes.
enum class Scope : uint8_t { Thread, Warp, Block };

struct Instruction {
  Scope scope;
  /// Replaces the operands in each thread's `words` by the results.
  void (*execute)(Block &block, std::span<Thread> threads);
};

/// Takes the intrinsic's name, less `intrinsicPrefix`. Null if it is unknown.
const Instruction *findInstruction(std::string_view name);

} // namespace opsmith::simulator
