#pragma once

#include "compiler/frontend/Spec.h"

namespace opsmith::reference {

/// A tensor in somebody else's memory.
struct View {
  /// The element whose indices are all zero.
  void *data = nullptr;
  const DType *dtype = nullptr;
  Integers shape;
  /// In elements, of any sign.
  Integers strides;
};

/// By label: "Input", "Filter.2".
using Views = std::map<std::string, View, std::less<>>;

} // namespace opsmith::reference
