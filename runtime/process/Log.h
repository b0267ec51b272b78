#pragma once

#include <exception>
#include <functional>
#include <string>

namespace opsmith {

/// Prints one line of OPSMITH_VERBOSE to standard error: the event, then
/// `fields`, then `label`. An empty label means that nothing is to be printed.
void logEvent(const char *event, const std::string &fields,
              const std::string &label);

/// The same for an event that an unusable `file` caused.
void logFailure(const char *event, const std::string &file,
                const std::exception &reason, const std::string &label);

/// Runs `action`, whose failure must stop nothing else, and logs `event` if it
/// throws.
void tryOrLog(const char *event, const std::string &label,
              const std::function<void()> &action) noexcept;

} // namespace opsmith
