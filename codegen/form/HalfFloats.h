// Conversions between vectors of float32 and the bits of 16-bit floats, in
// integer arithmetic. Narrowing rounds to the nearest, and to even on a tie.
#pragma once

#include "dialect/Index.h"

namespace opsmith::codegen {

mlir::Value widenBfloat16(ops::IndexBuilder &builder, mlir::Value bits);
mlir::Value narrowToBfloat16(ops::IndexBuilder &builder, mlir::Value floats);
mlir::Value widenFloat16(ops::IndexBuilder &builder, mlir::Value bits);
mlir::Value narrowToFloat16(ops::IndexBuilder &builder, mlir::Value floats);

} // namespace opsmith::codegen
