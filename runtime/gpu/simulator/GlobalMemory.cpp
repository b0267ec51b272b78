#include "runtime/gpu/simulator/GlobalMemory.h"

#include <algorithm>
#include <stdexcept>

namespace opsmith::simulator {

void checkBounds(const GlobalMemory &memory, const Request &request) {
  // How far the request sticks out.
  auto excess = [&](const Region &region) {
    return std::max(region.begin - request.address,
                    request.address + request.bytes - region.end);
  };
  for (const Region &region : memory)
    if (excess(region) <= 0 &&
        (region.isWritable || request.kind == RequestKind::Load))
      return;

  const Region &nearest = *std::ranges::min_element(memory, {}, excess);
  throw std::runtime_error(
      "out of bounds: it " + request.describe() + " at offset " +
      std::to_string(request.address - nearest.begin) + " of " + nearest.name +
      (excess(nearest) <= 0
           ? ", which is read-only"
           : ", which has " + std::to_string(nearest.end - nearest.begin)));
}

} // namespace opsmith::simulator
