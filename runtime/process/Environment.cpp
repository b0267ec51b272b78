#include "runtime/process/Environment.h"

#include "spec/Refusal.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <string>
#include <strings.h>
#include <sys/auxv.h>

namespace opsmith {

static std::string readVariable(const char *name, const char *fallback) {
  const char *value = std::getenv(name);
  return value && *value ? value : fallback;
}

int64_t cacheLimitBytes() {
  static const int64_t bytes = [] {
    std::string text = readVariable("OPSMITH_CACHE_MB", "512");
    const char *last = text.data() + text.size();
    uint32_t megabytes = 0;
    auto [end, error] = std::from_chars(text.data(), last, megabytes);
    if (error != std::errc() || end != last)
      throw Refusal("OPSMITH_CACHE_MB is \"" + text +
                    "\", but must be a whole number from 0 to 4294967295");
    return int64_t{megabytes} << 20;
  }();
  return bytes;
}

/// `xdgVariable` may name the parent of the default folder. If it does not,
/// that is `underHome`.
static std::filesystem::path findFolder(const char *xdgVariable,
                                        const char *underHome) {
  // A program with more rights than its caller must not load the caller's code.
  if (getauxval(AT_SECURE))
    return {};
  if (const char *chosen = std::getenv("OPSMITH_CACHE_DIR")) {
    // The host may change its working folder later. An empty path stays empty.
    std::error_code ignored;
    return std::filesystem::absolute(chosen, ignored);
  }
  std::filesystem::path parent = readVariable(xdgVariable, "");
  if (!parent.is_absolute())
    parent = std::filesystem::path(readVariable("HOME", "")) / underHome;
  return parent.is_absolute() ? parent / "opsmith" : "";
}

namespace {
struct Folders {
  std::filesystem::path cache = findFolder("XDG_CACHE_HOME", ".cache"),
                        data = findFolder("XDG_DATA_HOME", ".local/share");
};
} // namespace

/// Both are found at once, so that they see the same OPSMITH_CACHE_DIR.
static const Folders &getFolders() {
  static const Folders folders;
  return folders;
}

const std::filesystem::path &cacheFolder() { return getFolders().cache; }

const std::filesystem::path &dataFolder() {
  return getFolders().data.empty() ? cacheFolder() : getFolders().data;
}

std::optional<Tiers> pinnedTiers() {
  static const auto tiers = []() -> std::optional<Tiers> {
    std::string word = readVariable("OPSMITH_TIER", "");
    if (word.empty())
      return std::nullopt;
    if (word != "quick" && word != "llvm")
      throw Refusal("OPSMITH_TIER is \"" + word +
                    "\", but must be quick, llvm or empty");
    return word == "quick" ? Tiers::QuickOnly : Tiers::LlvmOnly;
  }();
  return tiers;
}

static bool readFlag(const char *name) {
  std::string word = readVariable(name, "0");
  return std::ranges::none_of(
      std::array{"0", "false", "no", "off"},
      [&](const char *unset) { return strcasecmp(word.c_str(), unset) == 0; });
}

bool isDeterministic() {
  static const bool isSet = readFlag("OPSMITH_DETERMINISTIC");
  return isSet;
}

bool isVerbose() {
  static const bool verbose = readFlag("OPSMITH_VERBOSE");
  return verbose;
}

bool isVerifying() {
  static const bool isSet = readFlag("OPSMITH_VERIFY");
  return isSet;
}

} // namespace opsmith
