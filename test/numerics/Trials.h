// Where trials come from.
#pragma once

#include "test/numerics/Trial.h"

namespace opsmith::test {

/// A spec as it is written, with its constants bound and 7 for each -1.
Trial trialOf(std::string_view json, const std::string &target);

/// A random spec of `op`, with random layouts, bound inputs and open extents.
Trial randomTrial(const OpInfo &op, const std::string &target, uint64_t seed);

} // namespace opsmith::test
