#pragma once

#include "mlir/Dialect/Func/IR/FuncOps.h"

#include <string>

namespace opsmith {

/// Words the schedules of a kernel's forms, and ends with the value of
/// `options.schedule` that asks for them.
std::string explainForms(mlir::func::FuncOp kernel);

} // namespace opsmith
