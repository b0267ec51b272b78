#pragma once

#include "llvm/ADT/StringRef.h"

#include <string>

namespace opsmith {

/// Turns a user's `options.schedule` into text for MLIR's parser. That trusts
/// its input, and would recurse or allocate without bound on other kinds of
/// attribute. So this throws a Refusal for whatever a schedule cannot hold.
std::string prepareScheduleText(llvm::StringRef text);

} // namespace opsmith
