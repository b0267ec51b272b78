#include "runtime/Environment.h"

#include "runtime/Error.h"

#include <charconv>
#include <cstdlib>
#include <string>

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

bool isVerbose() {
  static const bool verbose = readVariable("OPSMITH_VERBOSE", "0") != "0";
  return verbose;
}

} // namespace opsmith
