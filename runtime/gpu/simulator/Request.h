#pragma once

#include "runtime/abi/SimulatorHooks.h"

#include <string>

namespace opsmith::simulator {

/// What one thread asks of memory in one instruction.
struct Request {
  int64_t address;
  int32_t bytes;
  int32_t alignment; ///< What the instruction takes for granted.
  RequestKind kind;

  bool isShared() const {
    return address >= 0 && address < sharedBase + sharedWindowBytes;
  }

  /// Such as "reads 16 bytes".
  std::string describe() const {
    return (kind == RequestKind::Load ? "reads " : "writes ") +
           std::to_string(bytes) + (bytes == 1 ? " byte" : " bytes");
  }
};

} // namespace opsmith::simulator
