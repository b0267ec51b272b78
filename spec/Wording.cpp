#include "spec/Wording.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/JSON.h"

namespace opsmith {

std::string excerpt(std::string_view text, size_t length) {
  std::string shown(text.substr(0, length));
  std::ranges::replace_if(
      shown, [](unsigned char byte) { return byte < ' '; }, ' ');
  if (!llvm::json::isUTF8(shown))
    shown = llvm::json::fixUTF8(shown);
  return text.size() > length ? shown + "..." : shown;
}

void refuseUnknown(std::string_view what, std::string_view name,
                   const Names &valid) {
  std::string shown = excerpt(name);
  auto distance = [&](llvm::StringRef candidate) {
    return candidate.edit_distance_insensitive(shown);
  };
  std::string_view nearest = std::ranges::min(valid, {}, distance);
  // A far one would mislead, as int16 does for fp16.
  bool isNear =
      5 * distance(nearest) < 3 * std::max(shown.size(), nearest.size());
  refuse("unknown ", what, " \"", shown, '"',
         isNear ? concat("; did you mean \"", nearest, "\"?") : "",
         "\n  The choices are ", llvm::join(valid, ", "), ".");
}

} // namespace opsmith
