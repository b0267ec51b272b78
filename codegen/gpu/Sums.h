#pragma once

#include "codegen/gpu/Bits.h"

namespace opsmith::codegen::gpu {

/// Whether `rhs` may lack the element of a term that counts, so that reading it
/// as zero could turn an infinity of `lhs` into NaN.
bool lacksTerms(const Form &form);

/// The sum for one point of a box, by one thread, in plain loops.
mlir::Value sumPlainly(ThreadBlock &block, const Form &form,
                       llvm::ArrayRef<Index> point);

} // namespace opsmith::codegen::gpu
