// Conversions between what a buffer holds and what arithmetic works on, for the
// tilers of both CPU and GPU.
//
// A buffer holds a 16-bit float as an integer, and arithmetic takes float32:
//
//     widen:   i16 -bitcast-> f16 -extf->    f32
//     narrow:  f32 -truncf->  f16 -bitcast-> i16
//
// Where the target has no instruction for such a pair of ops, `ops-legalize`
// replaces it by the integer arithmetic of HalfFloats.h.
#pragma once

#include "codegen/form/Form.h"

namespace opsmith::codegen {

/// Turns a loaded vector of `element`s into a vector of `lane`s. It builds
/// nothing if the buffer holds that type already.
mlir::Value widen(IndexBuilder &builder, mlir::Value stored, mlir::Type element,
                  mlir::Type lane);

/// Turns a vector into what a buffer of `element`s holds.
mlir::Value narrow(IndexBuilder &builder, mlir::Value vector,
                   mlir::Type element);

/// A scalar or vector constant with `fill` in every lane. A null fill is zero.
mlir::Value filledWith(IndexBuilder &builder, mlir::Type type,
                       mlir::TypedAttr fill);

} // namespace opsmith::codegen
