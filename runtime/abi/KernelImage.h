// The one interface between generated code and whatever runs it.
#pragma once

#include "runtime/abi/GpuKernel.h"
#include "runtime/abi/Steps.h"

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace opsmith {

/// What must be known of a kernel to call it.
///
/// `args` is an array of 64-bit words: the addresses of `buffers` tensors, of
/// the packs and of the temporaries, and then the kernel's open extents.
///
/// `plan` is an array of 64-bit words that `shapes` fills: `results` values
/// that the front end asked for, the bytes of each temporary, and for each step
/// the number of its last task plus one.
struct KernelInfo {
  /// One more than the highest position that the kernel's IR names.
  int64_t buffers = 0;
  int64_t results = 0;
  int64_t temporaries = 0;
  int64_t scratchBytes = 0; ///< For each thread.
  std::vector<PackInfo> packs;
  /// A guess at the time of one task, for each step. Steps run in order, and
  /// the tasks of one step in any order or at once.
  std::vector<int64_t> stepNanoseconds;

  bool operator==(const KernelInfo &) const = default;
};

/// A compiled kernel: a relocatable object with no undefined symbol.
struct KernelImage {
  KernelInfo info;
  std::string object;
};

/// A kernel that is ready to call. Every entry point is reentrant.
struct KernelCode {
  KernelInfo info;
  ShapesEntry shapes = nullptr;
  /// Reads neither the open extents nor other buffers.
  TasksEntry pack = nullptr;
  TasksEntry run = nullptr;
  int64_t bytes = 0;
  std::shared_ptr<void> memory; ///< Keeps the code mapped.
  /// A GPU kernel has this in place of `pack` and `run`.
  std::optional<GpuProgram> gpu;
};

} // namespace opsmith
