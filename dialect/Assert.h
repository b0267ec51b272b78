// The compiler's own assertions. C's `assert` would end the caller's process,
// and Debian's LLVM and MLIR are built with NDEBUG, which their headers must
// see too. These are on in every build, so their conditions must be cheap.
#pragma once

#include <stdexcept>
#include <string>

namespace opsmith::ops {

[[noreturn, gnu::cold]] inline void failAssertion(const char *condition,
                                                  const char *file, int line) {
  throw std::logic_error(std::string("the compiler failed: ") + file + ':' +
                         std::to_string(line) + " asserts " + condition);
}

} // namespace opsmith::ops

/// Fails the compile unless `condition` holds.
#define OPSMITH_ASSERT(condition)                                              \
  ((condition)                                                                 \
       ? void()                                                                \
       : ::opsmith::ops::failAssertion(#condition, __FILE_NAME__, __LINE__))
