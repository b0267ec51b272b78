#pragma once

#include "spec/Spec.h"

#include <functional>

namespace opsmith::reference {

struct Activation {
  /// Empty for the identity.
  std::function<double(double)> function;
  /// The function is monotone on each side of this point.
  double turningPoint = 0;

  double operator()(double x) const { return function ? function(x) : x; }
};

/// The activation of a convolution or an inception block.
Activation activationOf(const Spec &spec);

} // namespace opsmith::reference
