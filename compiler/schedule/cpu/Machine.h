// All that is known of a CPU's speed. A target gives the sizes of its caches
// and vectors, and names one of these for the rest.
#pragma once

#include "compiler/schedule/LoopNest.h"
#include "compiler/schedule/cpu/Work.h"

namespace opsmith::schedule {

struct Machine {
  /// The cycles that one core takes for the work.
  double cyclesOf(const Work &work) const;
  /// The cycles of `tasks` equal tasks that take `cycles` in all.
  double onAllCores(int64_t cores, double cycles, double tasks) const;
  int64_t nanosecondsOf(double cycles) const;

  llvm::StringLiteral name;
  /// The cycles for one of each kind of work.
  Work prices;
  double cyclesPerNanosecond;
  /// The cycles that it takes to wake the other cores and wait for them.
  double wakeCycles;
  /// A core starts this many vector multiply-adds in a cycle, and each takes
  /// `multiplyLatency` cycles.
  double multipliesPerCycle, multiplyLatency;
  /// The cycles from one cache line to the next, in a stream from the last
  /// level and in one from memory.
  double nearLineCycles, farLineCycles;
  int64_t l2Ways;
  /// What one core copies in a nanosecond, within its caches.
  int64_t copiedBytesPerNanosecond;
  /// The cache that software prefetches should fill.
  int64_t prefetchLevel;
};

/// A name that has no description of its own gets the first.
const Machine &findMachine(llvm::StringRef name);

inline const Machine &machineOf(const LoopNest &nest) {
  return findMachine(nest.target.getMachine());
}

} // namespace opsmith::schedule
