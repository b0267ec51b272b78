#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace opsmith {

/// A machine to compile for.
struct Target {
  std::string name;
  /// In LLVM's words.
  std::string triple, cpu, features;
  bool isGpu = false;
  /// Whether this process can run its code.
  bool runsHere = false;

  int64_t vectorBytes = 0, registers = 0;
  bool hasFma = false, hasMasks = false, hasHalfConversion = false,
       hasBf16Dot = false;
  int64_t l1Bytes = 0, l2Bytes = 0, l3Bytes = 0;
  /// The machine's, not the thread count, which must never change a result.
  int64_t cores = 1;

  /// Everything above that changes the code, for a cache key.
  std::string key;
};

/// Looks up a target by the name that users type. Throws a Refusal.
const Target &findTarget(std::string_view name);

} // namespace opsmith
