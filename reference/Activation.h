#pragma once

#include "compiler/frontend/Spec.h"

#include <functional>

namespace opsmith::reference {

/// The activation of a convolution or an inception block.
std::function<double(double)> activationOf(const Spec &spec);

} // namespace opsmith::reference
