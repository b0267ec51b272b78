// Runs the search of engine/tune on real kernels, against the clock.
#pragma once

#include "engine/Problem.h"
#include "opsmith/opsmith.h"

namespace opsmith {

/// It is called between timings, and ends the search by returning false.
using TuneObserver = std::function<bool(const opsmith_tune_progress &)>;

/// Searches for about `seconds` for the fastest schedule, stores it as a
/// record, and returns a report in JSON. `example` gives the open extents that
/// are timed, and may be null if there are none.
std::string tuneProblem(const Problem &problem, const Spec *example,
                        const Target &target, double seconds,
                        const TuneObserver &observer);

} // namespace opsmith
