#pragma once

#include <string_view>

namespace opsmith {

/// The number of the release, such as "1.2.3".
const char *getVersion();

/// The linker's hash of the library or program that holds this code.
std::string_view getBuildId();

} // namespace opsmith
