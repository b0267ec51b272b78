// The one interface between generated code and whatever runs it.
#pragma once

#include "runtime/GpuKernel.h"

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace opsmith {

/// Packed inputs, temporaries and scratch must be aligned to this. The
/// caller's tensors need only the alignment of their element.
inline constexpr int64_t kernelAlignment = 64;

/// A copy of one input, laid out for the kernel. It depends on nothing but
/// that input, so it can be made once, when the input is bound.
struct PackInfo {
  int64_t source = 0; ///< The position of the input's buffer.
  int64_t bytes = 0;
  int64_t tasks = 0;
  int64_t taskNanoseconds = 0; ///< A guess, to decide whether threads pay.
};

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
};

/// A compiled kernel: a relocatable object with no undefined symbol.
struct KernelImage {
  KernelInfo info;
  std::string object;
};

/// The most values that a broken shape rule reports.
inline constexpr int64_t maxRuleValues = 8;

/// A kernel that is ready to call. Every entry point is reentrant.
struct KernelCode {
  /// Returns 0 and fills `plan`. If `extents` break a rule, returns its number
  /// plus one and leaves its values in `plan`, which must have room for them.
  using Shapes = int64_t (*)(const int64_t *extents, int64_t *plan);
  /// Runs tasks [first, last) of one pack or step. Tasks are numbered on from
  /// one pack, or step, to the next. Returns 0, or 1 if an index tensor holds
  /// a value out of range.
  using Tasks = int64_t (*)(const int64_t *args, void *scratch, int64_t first,
                            int64_t last);

  KernelInfo info;
  Shapes shapes = nullptr;
  Tasks pack = nullptr; ///< Reads neither the open extents nor other buffers.
  Tasks run = nullptr;
  int64_t bytes = 0;
  std::shared_ptr<void> memory; ///< Keeps the code mapped.
  /// A GPU kernel has this in place of `pack` and `run`.
  std::optional<GpuProgram> gpu;
};

} // namespace opsmith
