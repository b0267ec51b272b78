#pragma once

#include "runtime/gpu/simulator/Request.h"

#include <vector>

namespace opsmith::simulator {

/// Bytes [begin, end) of the host's memory.
struct Region {
  std::string name;
  int64_t begin, end;
  bool isWritable;
};

/// All that a kernel may touch.
using GlobalMemory = std::vector<Region>;

/// Throws unless one region allows `request`.
void checkBounds(const GlobalMemory &memory, const Request &request);

} // namespace opsmith::simulator
