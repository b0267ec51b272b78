#include "runtime/Log.h"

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

void logFailure(const char *event, const std::string &file,
                const std::exception &reason, const std::string &label) {
  std::ostringstream fields;
  fields << "file=" << file << " reason=" << std::quoted(reason.what());
  logEvent(event, fields.str(), label);
}

} // namespace opsmith
