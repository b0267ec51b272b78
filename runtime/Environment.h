// Every environment variable that the library reads. Each is read once.
#pragma once

#include <cstdint>

namespace opsmith {

/// OPSMITH_CACHE_MB, in bytes. Throws a Refusal if it is no whole number.
int64_t cacheLimitBytes();

/// OPSMITH_VERBOSE.
bool isVerbose();

} // namespace opsmith
