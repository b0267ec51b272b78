// Files that the library carries, to put into what it ships.
#pragma once

#include <string_view>

namespace opsmith::aot {

/// The text of Prelude.h.
std::string_view getPrelude();

/// The bitcode of Driver.cpp, for x86-64 or else for AArch64.
std::string_view getDriver(bool isX86);

} // namespace opsmith::aot
