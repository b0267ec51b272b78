#pragma once

#include "mlir/Pass/Pass.h"

namespace opsmith::schedule {

/// Gives each form that has no schedule the cost model's. It reads these
/// attributes of the function:
///
///   ops.target     the machine
///   ops.workspace  the most bytes of scratch memory and partial sums
///   ops.direct     present to rule out Toom-Cook
///   ops.schedules  one schedule for each form, to use instead; it is removed
std::unique_ptr<mlir::Pass> createSchedulePass();

} // namespace opsmith::schedule
