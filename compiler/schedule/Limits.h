// What the schedules of a CPU and of a GPU must both keep to.
#pragma once

#include "codegen/form/Form.h"

#include <cmath>

namespace opsmith::schedule {

struct Limits {
  ops::TargetAttr target;
  double workspaceBytes = INFINITY;
  bool allowsToomCook = true, allowsTf32 = false;
};

/// A broken rule, worded as one of an axis.
inline std::string aboutAxis(const codegen::Axis &axis,
                             const llvm::Twine &fault) {
  return ("axis \"" + axis.name.getValue() + "\" " + fault).str();
}

} // namespace opsmith::schedule
