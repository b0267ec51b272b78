#pragma once

#include <string>

namespace opsmith::test {

/// From now on the mock driver runs the PTX of `json`, for any generation and
/// alignment, in the simulator. A launch may touch only its device's memory.
void teachMockGpu(const std::string &json);

} // namespace opsmith::test
