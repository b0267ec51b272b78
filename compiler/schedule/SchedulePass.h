#pragma once

#include "compiler/schedule/cpu/Work.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Pass/Pass.h"

namespace opsmith::schedule {

/// Gives each form that has no schedule the cost model's. It reads these
/// attributes of the function:
///
///   ops.target     the machine
///   ops.workspace  the most bytes of scratch memory and partial sums
///   ops.direct     present to rule out Toom-Cook
///   ops.tf32       present if a GPU may round float32 operands
///   ops.schedules  one schedule for each form, to use instead; it is removed
std::unique_ptr<mlir::Pass> createSchedulePass();

/// Other values for `ops.schedules`, on a function that the pass has scheduled.
/// Each changes one step, and the most promising come first.
struct Alternative {
  mlir::ArrayAttr schedules;
  int step;
  /// The cost model's guess at that step's time.
  double nanoseconds;
  /// What that guess counts.
  Work work;
};
llvm::SmallVector<Alternative, 0> listAlternatives(mlir::func::FuncOp function);

/// The same as JSON.
std::string printAlternatives(mlir::func::FuncOp function);

} // namespace opsmith::schedule
