#pragma once

#include "codegen/form/Form.h"

namespace opsmith::codegen {

/// The part of an indexed move for one image and channel. Its axes are the
/// spatial ones of the pooled tensor, whose indices point into the unpooled
/// one.
struct Plane {
  Plane(Form whole, Index image, Index channel);

  bool scatters() const { return move.indexed.getScatters(); }
  const Access &pooled() const {
    return scatters() ? move.ins[0] : move.outs[0];
  }
  const Access &unpooled() const {
    return scatters() ? move.outs[0] : move.ins[0];
  }
  /// How many windows along each axis go in the lanes, if they are compared.
  llvm::SmallVector<int64_t> laneSizes() const;

  Form move;
  /// How much an index grows along each axis of the unpooled plane.
  Indices indexStrides;
  /// The elements of the unpooled plane.
  Index positions = 1;
  /// How many windows it takes to cover each axis of the output.
  Indices windows;
};

} // namespace opsmith::codegen
