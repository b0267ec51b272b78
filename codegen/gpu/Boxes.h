// The box of a form that one block of threads computes.
#pragma once

#include "codegen/form/Form.h"

namespace opsmith::codegen::gpu {

/// A step has these attributes, and its function takes them over: the threads
/// in a block, and whether indices fit 32 bits.
inline constexpr llvm::StringLiteral threadsAttribute = "ops.threads",
                                     narrowAttribute = "ops.narrow";

/// Splits each axis into one that counts boxes or iterations, and one within
/// them. Doing it again changes nothing. Passes.td has an example.
void splitBoxes(Form &form);

/// Whether the axis of a split form counts the iterations of the sum.
inline bool countsIterations(const Axis &axis) {
  return axis.summed && axis.block == 0;
}

inline bool usesTensorCores(const Form &form) {
  return form.gpu && form.gpu->tensorCores;
}

/// Indices below this are narrow: the sum of two still fits 32 bits.
inline constexpr int64_t narrowLimit = 1 << 30;

/// Whether every index of the form, and every count of its points, is known to
/// be narrow.
bool hasNarrowIndices(const Form &form);

} // namespace opsmith::codegen::gpu
