// Helpers for the text of refusals.
#pragma once

#include "spec/Refusal.h"

#include <sstream>
#include <string>
#include <string_view>
#include <vector>

namespace opsmith {

using Names = std::vector<std::string_view>;

template <typename... Parts>
std::string concat(const Parts &...parts) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  (text << ... << parts);
  return text.str();
}

template <typename... Parts>
[[noreturn]] void refuse(const Parts &...parts) {
  throw Refusal(concat(parts...));
}

/// Runs `action`, and starts the message of any refusal with `context`.
template <typename Action>
auto withContext(std::string_view context, const Action &action) {
  try {
    return action();
  } catch (const Refusal &refusal) {
    refuse(context, ": ", refusal.what());
  }
}

template <typename Rows>
Names namesOf(const Rows &rows) {
  Names names;
  for (const auto &row : rows)
    names.push_back(row.name);
  return names;
}

/// Makes the user's text fit for a message: valid UTF-8, and cut if it is long.
std::string excerpt(std::string_view text, size_t length = 64);

/// Refuses `name` as an unknown `what`, suggesting the nearest of `valid`.
[[noreturn]] void refuseUnknown(std::string_view what, std::string_view name,
                                const Names &valid);

} // namespace opsmith
