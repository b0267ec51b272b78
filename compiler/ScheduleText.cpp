#include "compiler/ScheduleText.h"

#include "spec/Limits.h"
#include "spec/Wording.h"

#include "llvm/ADT/StringExtras.h"

using llvm::StringRef;

namespace opsmith {

static void checkSyntax(StringRef text) {
  if (std::ssize(text) > limits::scheduleBytes)
    refuse("options.schedule has ", text.size(), " bytes, but the most is ",
           limits::scheduleBytes);
  int64_t depth = 0;
  bool isQuoted = false;
  for (auto [position, letter] : llvm::enumerate(text)) {
    if (!llvm::isAlnum(letter) && !llvm::isSpace(letter) &&
        !StringRef("\"#,-.:=_[]{}>").contains(letter) &&
        !(letter == '<' && text.take_front(position).ends_with("schedule")))
      refuse("options.schedule: byte ", position,
             " is not part of a schedule as `opsmith explain` prints it");
    isQuoted ^= letter == '"';
    if (!isQuoted)
      depth +=
          StringRef("[{<").contains(letter) - StringRef("]}>").contains(letter);
    if (depth > limits::nesting)
      refuse("options.schedule nests deeper than ", limits::nesting, " levels");
  }
}

std::string prepareScheduleText(StringRef text) {
  checkSyntax(text);
  // A form prints its schedule without the dialect's name, which parsing needs.
  llvm::SmallVector<StringRef> parts;
  text.split(parts, "schedule<");
  std::string prepared;
  for (StringRef part : llvm::drop_end(parts)) {
    StringRef kind = part.consume_back("gpu_") ? "gpu_" : "";
    part.consume_back("#ops.");
    prepared += (part + "#ops." + kind + "schedule<").str();
  }
  return prepared + parts.back().str();
}

} // namespace opsmith
