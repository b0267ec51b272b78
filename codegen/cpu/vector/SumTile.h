#pragma once

#include "codegen/form/Form.h"

namespace opsmith::codegen {

/// Builds one register tile of a reduce: the loops that carry its sums, and the
/// stores of its results.
void vectorizeSum(IndexBuilder &builder, const Form &form);

} // namespace opsmith::codegen
