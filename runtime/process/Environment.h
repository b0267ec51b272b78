// Every environment variable that the library reads. Each is read once.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace opsmith {

/// OPSMITH_CACHE_MB, in bytes. Throws a Refusal if it is no whole number.
int64_t cacheLimitBytes();

/// OPSMITH_CACHE_DIR or its default, as an absolute path. Empty if there is to
/// be no cache on disk.
const std::filesystem::path &cacheFolder();

/// The same for what must outlive a wiped cache: OPSMITH_CACHE_DIR, or else a
/// folder under XDG_DATA_HOME. A user without a home gets the cache's folder.
const std::filesystem::path &dataFolder();

/// Which emitters make a kernel's code, where the target has both.
enum class Tiers : uint8_t { LlvmOnly, QuickFirst, QuickOnly };

/// OPSMITH_TIER, if it is set. Throws a Refusal if it names no tier.
std::optional<Tiers> pinnedTiers();

/// OPSMITH_DETERMINISTIC.
bool isDeterministic();

/// OPSMITH_VERBOSE.
bool isVerbose();

/// OPSMITH_VERIFY.
bool isVerifying();

} // namespace opsmith
