#pragma once

#include "engine/Problem.h"

namespace opsmith::aot {

/// Returns one object, library or header for all of `problems`, as `stage`
/// says. Refuses any other stage, and a GPU.
std::string ship(std::span<const Problem *const> problems,
                 const char *targetName, std::string_view stage,
                 const PassObserver &afterPass);

} // namespace opsmith::aot
