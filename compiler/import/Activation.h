#pragma once

#include "compiler/import/KernelBuilder.h"

namespace opsmith {

/// An activation in the dialect's terms, with no unused parameter set.
struct Activation {
  /// Absent for the identity.
  std::optional<ops::Activation> kind;
  double alpha = 0, beta = 0;

  mlir::Value apply(KernelBuilder &builder, mlir::Value input) const;
};

/// From `fuse_activation`, `fuse_alpha`, `fuse_beta` and `fuse_relu`.
Activation fusedActivation(const Spec &spec);

/// From `activation` and `ceiling`.
Activation inceptionActivation(const Spec &spec);

} // namespace opsmith
