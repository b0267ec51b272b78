#pragma once

#include "compiler/Pipeline.h"

namespace opsmith::tune {

/// Schedules as `options.schedule` takes them.
struct Neighbourhood {
  /// The one that the options give, or else the cost model's.
  std::string centre;
  /// Each changes one choice in the schedule of one form. Some will be refused.
  std::vector<std::string> neighbours;
};

/// Consumes the module.
Neighbourhood findNeighbours(mlir::ModuleOp module, const Target &target,
                             const CompileOptions &options);

} // namespace opsmith::tune
