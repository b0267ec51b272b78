#pragma once

#include "codegen/form/Form.h"

namespace opsmith::codegen {

/// Takes the checks from `access` that need masks, and adds how far the form is
/// from each of those edges to `distances`.
void takeChecks(const Form &form, Access &access, Indices &distances);

mlir::Value noneIsNegative(IndexBuilder &builder,
                           llvm::ArrayRef<Index> distances);

} // namespace opsmith::codegen
