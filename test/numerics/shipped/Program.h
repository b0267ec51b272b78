#pragma once

#include "opsmith/opsmith.hpp"
#include "test/numerics/Trial.h"

#include <filesystem>

namespace opsmith::test {

/// The kernels of some trials in one object, linked with Harness.c by the
/// system's C compiler. Code for aarch64 runs under QEMU.
class Program {
public:
  /// The trials must have one target, and outlive the program.
  explicit Program(std::span<const Trial> trials);
  Program(const Program &) = delete;
  Program &operator=(const Program &) = delete;
  ~Program();

  struct Result {
    Call call;
    int64_t status = -1;
    /// Of each output in turn.
    Integers extents;
  };

  /// Calls each kernel once. No `threads` means no pool. If the program
  /// crashes, the status of that trial and the later ones is -1.
  std::vector<Result> run(GuardedTensor::Edge edge, int threads) const;

private:
  std::span<const Trial> trials;
  std::vector<OpSpec> specs;
  std::filesystem::path folder;
  bool isArm;
};

/// The trial as a shipped kernel can serve it: in the layout that it was
/// compiled for, with just its constants bound, and with no -1 in those.
Trial asShipped(Trial trial);

} // namespace opsmith::test
