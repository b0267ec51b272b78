#pragma once

#include "compiler/Pipeline.h"

namespace opsmith::test {

/// Compiles and loads the text of a module in the low IR. Throws a diagnostic
/// as a runtime_error.
KernelCode compileLowIr(const std::string &text, const Target &target,
                        Tier tier);

} // namespace opsmith::test
