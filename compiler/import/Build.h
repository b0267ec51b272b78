#pragma once

#include "spec/Signature.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

namespace opsmith {

struct BuiltKernel {
  /// Holds one `func.func @kernel`. Equal problems print alike, whatever their
  /// names, so the text can serve as a cache key.
  mlir::OwningOpRef<mlir::ModuleOp> module;
  Signature signature;
};

/// Checks the shape rules that can be checked now, and expresses `spec` in the
/// `ops` dialect. `context` must have the ops and func dialects loaded. Throws
/// a Refusal.
BuiltKernel buildKernel(const Spec &spec, mlir::MLIRContext &context);

} // namespace opsmith
