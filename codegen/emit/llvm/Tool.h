#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

#include <optional>
#include <string>

namespace opsmith {

/// Runs `program OPTIONS IN -o OUT` without a shell, where IN is a temporary
/// file that ends in `.suffix` and holds `input`. Returns the bytes of OUT, or
/// nothing if the PATH has no such program. Throws its messages if it fails.
std::optional<std::string> runTool(llvm::StringRef program,
                                   llvm::ArrayRef<llvm::StringRef> options,
                                   llvm::StringRef suffix,
                                   llvm::StringRef input);

} // namespace opsmith
