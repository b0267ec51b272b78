// What a C program sees of the kernels in one file.
#pragma once

#include "engine/Problem.h"

namespace opsmith::aot {

/// The tensors that a kernel's functions take, each list in the spec's order.
/// One that only lends its shape is in none.
struct Interface {
  /// Refuses a spec that C cannot name or pack.
  explicit Interface(const Problem &problem);

  const std::string &getName() const { return problem.getSpec().name; }

  const Problem &problem;
  std::vector<const Argument *> constants, inputs, outputs;
};

/// Also refuses two specs with one name.
std::vector<Interface> makeInterfaces(std::span<const Problem *const> problems);

/// Returns the text of the C header.
std::string writeHeader(std::span<const Interface> kernels,
                        const Target &target);

} // namespace opsmith::aot
