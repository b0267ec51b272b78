// Every environment variable that the library reads. Each is read once.
#pragma once

#include <cstdint>
#include <filesystem>

namespace opsmith {

/// OPSMITH_CACHE_MB, in bytes. Throws a Refusal if it is no whole number.
int64_t cacheLimitBytes();

/// OPSMITH_CACHE_DIR or its default, as an absolute path. Empty if there is to
/// be no cache on disk.
const std::filesystem::path &cacheFolder();

enum class PinnedTier : uint8_t { None, Quick, Llvm };

/// OPSMITH_TIER. Throws a Refusal if it names no tier.
PinnedTier pinnedTier();

/// OPSMITH_DETERMINISTIC.
bool isDeterministic();

/// OPSMITH_VERBOSE.
bool isVerbose();

} // namespace opsmith
