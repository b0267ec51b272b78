#pragma once

#include "codegen/emit/llvm/MachineCode.h"

#include <cstdint>
#include <string>
#include <string_view>

namespace opsmith {

/// A machine to compile for.
struct Target {
  std::string name;
  /// In LLVM's words.
  std::string triple, cpu, features;
  bool isGpu = false, isSimulated = false;
  /// Whether this process can run its code, given a device for a GPU's.
  bool runsHere = false;

  /// Of a GPU: 86 for sm_86, and the most shared memory that a block may have.
  int generation = 0;
  int64_t sharedBytes = 0;

  int64_t vectorBytes = 0, registers = 0;
  bool hasFma = false, hasMasks = false, hasHalfConversion = false,
       hasBf16Dot = false;
  int64_t l1Bytes = 0, l2Bytes = 0, l3Bytes = 0;
  /// The machine's, not the thread count, which must never change a result.
  int64_t cores = 1;
  /// The description in compiler/schedule/cpu/Machine.cpp that prices a CPU.
  std::string machine;

  /// Everything above that changes the code, for a cache key.
  std::string key;

  codegen::LlvmTarget forLlvm() const { return {triple, cpu, features}; }
  bool usesDriver() const { return isGpu && !isSimulated; }
};

/// Looks up a target by the name that users type. Throws a Refusal.
const Target &findTarget(std::string_view name);

/// What to compile for, to run `target` on a CUDA device: for "cuda" that
/// device's generation, and else `target`, unless the device is too old for it.
const Target &findTargetOn(int device, const Target &target);

/// What the host's part of a GPU kernel is compiled for.
const Target &findPortableHost();

} // namespace opsmith
