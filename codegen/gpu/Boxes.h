// The box of a form that one block of threads computes.
#pragma once

#include "codegen/form/Form.h"

namespace opsmith::codegen::gpu {

/// Attributes of a step, which its function takes over.
inline constexpr llvm::StringLiteral threadsAttribute = "ops.threads",
                                     narrowAttribute = "ops.narrow";

/// Splits each axis into one that counts boxes or steps, and one within them.
/// Doing it again changes nothing.
void splitBoxes(Form &form);

/// Whether the axis of a split form counts the steps of the sum.
inline bool countsSteps(const Axis &axis) {
  return axis.summed && axis.block == 0;
}

inline bool usesTensorCores(const Form &form) {
  return form.gpu && form.gpu->tensorCores;
}

/// Whether every index of the form, and every count of its points, has room to
/// spare in 32 bits.
bool hasNarrowIndices(const Form &form);

} // namespace opsmith::codegen::gpu
