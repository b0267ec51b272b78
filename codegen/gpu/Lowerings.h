// Each function builds the code that replaces one form. Passes.td describes
// them.
#pragma once

#include "codegen/form/Form.h"

namespace opsmith::codegen::gpu {

void lowerProduct(IndexBuilder &builder, const Form &form);
void lowerSum(IndexBuilder &builder, const Form &form);
void lowerMove(IndexBuilder &builder, const Form &form);
void lowerIndexed(IndexBuilder &builder, const Form &form);

} // namespace opsmith::codegen::gpu
