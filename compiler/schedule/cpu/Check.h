#pragma once

#include "compiler/schedule/Limits.h"

namespace opsmith::schedule {

/// Says which rule the form's schedule breaks, if any. The passes can obey
/// every schedule that breaks none.
std::optional<std::string> findFault(codegen::Form form,
                                     ops::TargetAttr target);

} // namespace opsmith::schedule
