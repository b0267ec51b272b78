#pragma once

#include <string_view>

namespace opsmith {

/// The linker's hash of the library or program that holds this code.
std::string_view getBuildId();

} // namespace opsmith
