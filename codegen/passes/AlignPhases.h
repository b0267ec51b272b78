#pragma once

#include "codegen/form/Form.h"

namespace opsmith::codegen {

/// Moves `phase` onto the output's grid, as the pass `ops-align-phases`
/// describes. Returns false, and changes nothing, if it is no phase axis or is
/// on that grid already.
bool alignPhase(Form &form, int phase);

} // namespace opsmith::codegen
