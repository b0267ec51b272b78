#include "runtime/process/Log.h"

#include <algorithm>
#include <cstdio>
#include <iomanip>
#include <sstream>

namespace opsmith {

void logEvent(const char *event, const std::string &fields,
              const std::string &label) {
  if (!label.empty())
    std::fprintf(stderr, "opsmith event=%s %s %s\n", event, fields.c_str(),
                 label.c_str());
}

/// One line, even if the message has several.
static std::string reasonField(const std::exception &reason) {
  std::string message = reason.what();
  std::ranges::replace(message, '\n', ' ');
  std::ostringstream field;
  field << "reason=" << std::quoted(message);
  return field.str();
}

void logFailure(const char *event, const std::string &file,
                const std::exception &reason, const std::string &label) {
  if (!label.empty())
    logEvent(event, "file=" + file + ' ' + reasonField(reason), label);
}

void tryOrLog(const char *event, const std::string &label,
              const std::function<void()> &action) noexcept {
  try {
    action();
  } catch (const std::bad_alloc &) {
    // Short enough for a string that allocates nothing.
    logEvent(event, "reason=memory", label);
  } catch (const std::exception &error) {
    if (!label.empty())
      logEvent(event, reasonField(error), label);
  }
}

} // namespace opsmith
