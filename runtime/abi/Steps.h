// How a call lays out a kernel's memory and walks through its steps. Kernels
// that are shipped ahead of time carry this code too, so it uses no library.
//
// `Info` is a KernelInfo and `Code` a KernelCode, or anything with their
// fields. `runTasks(entry, first, tasks, taskNanoseconds)` runs one pack or
// step, and returns whether every task succeeded.
#pragma once

#include <stdint.h>

namespace opsmith {

/// Packed inputs, temporaries and scratch must be aligned to this. The
/// caller's tensors need only the alignment of their element.
inline constexpr int64_t kernelAlignment = 64;

/// The most values that a broken shape rule reports.
inline constexpr int64_t maxRuleValues = 8;

/// A copy of one input, laid out for the kernel. It depends on nothing but
/// that input, so it can be made once, when the input is bound.
struct PackInfo {
  int64_t source = 0; ///< The position of the input's buffer.
  int64_t bytes = 0;
  int64_t tasks = 0;
  int64_t taskNanoseconds = 0; ///< A guess, to decide whether threads pay.

  bool operator==(const PackInfo &) const = default;
};

/// Returns 0 and fills `plan`. If `extents` break a rule, returns its number
/// plus one and leaves its values in `plan`, which must have room for them.
using ShapesEntry = int64_t (*)(const int64_t *extents, int64_t *plan);

/// Runs tasks [first, last) of one pack or step. Tasks are numbered on from one
/// pack, or step, to the next. Returns 0, or 1 if an index tensor holds a value
/// out of range.
using TasksEntry = int64_t (*)(const int64_t *args, void *scratch,
                               int64_t first, int64_t last);

/// The room that `shapes` needs.
template <typename Info>
int64_t planWords(const Info &info) {
  int64_t words = info.results + info.temporaries + info.stepNanoseconds.size();
  return words > maxRuleValues ? words : maxRuleValues;
}

/// The words of `args` that come before the open extents.
template <typename Info>
int64_t addressWords(const Info &info) {
  return info.buffers + info.packs.size() + info.temporaries;
}

/// Returns where the next piece may start after `bytes` at `offset`. A sum that
/// overflows gives a size that no allocation can meet.
inline int64_t nextOffset(int64_t offset, int64_t bytes) {
  constexpr int64_t most = INT64_MAX / 2;
  if (bytes < 0 || bytes > most - offset)
    return most;
  return offset + ((bytes + kernelAlignment - 1) & -kernelAlignment);
}

/// Lays out what one call needs for itself: the packs that are 0 in `args`, and
/// the temporaries. Calls `place(number, offset)` on each, counting from the
/// first pack, and returns the bytes of them all.
template <typename Info, typename Place>
int64_t layOutCall(const Info &info, const int64_t *args, const int64_t *plan,
                   const Place &place) {
  int64_t packs = info.packs.size(), offset = 0;
  for (int64_t i = 0; i < packs + info.temporaries; ++i) {
    if (i < packs && args[info.buffers + i] != 0)
      continue;
    place(i, offset);
    offset = nextOffset(offset, i < packs ? info.packs[i].bytes
                                          : plan[info.results + i - packs]);
  }
  return offset;
}

template <typename Info>
int64_t callBytes(const Info &info, const int64_t *args, const int64_t *plan) {
  return layOutCall(info, args, plan, [](int64_t, int64_t) {});
}

template <typename Code, typename RunTasks>
void runPack(const Code &code, int64_t pack, const RunTasks &runTasks) {
  const auto &packs = code.info.packs;
  int64_t first = 0;
  for (int64_t earlier = 0; earlier < pack; ++earlier)
    first += packs[earlier].tasks;
  runTasks(code.pack, first, packs[pack].tasks, packs[pack].taskNanoseconds);
}

/// Makes the packs that are 0 in `args`, and runs every step. `memory` has
/// `callBytes`. Returns false if an index tensor holds a value out of range.
template <typename Code, typename RunTasks>
bool runSteps(const Code &code, int64_t *args, const int64_t *plan,
              void *memory, const RunTasks &runTasks) {
  const auto &info = code.info;
  layOutCall(info, args, plan, [&](int64_t number, int64_t offset) {
    args[info.buffers + number] = reinterpret_cast<int64_t>(memory) + offset;
    if (number < int64_t(info.packs.size()))
      runPack(code, number, runTasks);
  });

  const int64_t *stepEnd = plan + info.results + info.temporaries;
  int64_t first = 0;
  for (int64_t taskNanoseconds : info.stepNanoseconds) {
    if (!runTasks(code.run, first, *stepEnd - first, taskNanoseconds))
      return false;
    first = *stepEnd++;
  }
  return true;
}

} // namespace opsmith
