#pragma once

#include "python/core/Arrays.h"

#include <map>

namespace opsmith::python {

using Shapes = std::map<std::string, std::vector<int64_t>>;

/// Tunes without the GIL, and returns the report as JSON. `progress` is None,
/// or is called with a dict. An exception from it, or from a signal handler,
/// ends the search and is raised once the best so far is stored.
std::string tune(const OpSpec &spec, const std::string &target, double seconds,
                 const Shapes &shapes, nb::handle progress);

} // namespace opsmith::python
