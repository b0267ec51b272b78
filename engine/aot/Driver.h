// What the compiler tells the driver of a kernel. Object.cpp builds these
// structs as LLVM constants, field by field, and every field is 64 bits wide.
#pragma once

#include "runtime/abi/Steps.h"

namespace opsmith::aot {

template <typename T>
struct List {
  const T *items;
  int64_t count;

  int64_t size() const { return count; }
  const T &operator[](int64_t i) const { return items[i]; }
  const T *begin() const { return items; }
  const T *end() const { return items + count; }
};

/// An address in `args` that points into `packed`.
struct Stored {
  int64_t word, offset;
};

/// Bytes [begin, end) of it, counted from its address, are copied into
/// `packed`. There are none if a run reads only its packs.
struct ConstantInput {
  int64_t word, begin, end;
};

struct OutputExtent {
  /// If set, `value` counts the plan's results.
  int64_t isResult, value;
};

struct ShippedKernel {
  /// As in a KernelInfo.
  struct Info {
    int64_t buffers, results, temporaries, scratchBytes;
    List<PackInfo> packs;
    List<int64_t> stepNanoseconds;
  } info;
  ShapesEntry shapes;
  TasksEntry pack, run;
  /// A bit for each of x86Features that `pack` and `run` may use.
  uint64_t features;

  int64_t openExtents;
  List<OutputExtent> outputExtents;
  /// The word of `args` for each tensor that a run is given. Here `args` has a
  /// spare word after the open extents.
  List<int64_t> passed;

  /// The copies of the constant inputs, and the packs that are made of them.
  List<Stored> stored;
  List<ConstantInput> constants;
  /// Where in `packed` the scratch memory for packing lies.
  int64_t packScratch;
};

} // namespace opsmith::aot
