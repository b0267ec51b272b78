#pragma once

#include "codegen/form/Form.h"

namespace opsmith::schedule {

/// Says which rule the form's schedule breaks, if any. The passes can obey
/// every schedule that breaks none.
std::optional<std::string> findFault(codegen::Form form,
                                     ops::TargetAttr target);

/// A fault, worded as one of an axis.
std::string aboutAxis(const codegen::Axis &axis, const llvm::Twine &fault);

} // namespace opsmith::schedule
