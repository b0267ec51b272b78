// Finds the process's OpenMP library, and watches for forks that break it.
#pragma once

namespace opsmith {

/// The entry points of GNU's OpenMP library, which LLVM's and Intel's have too.
struct OpenMp {
  void (*parallel)(void (*)(void *), void *, unsigned threads, unsigned flags);
  int (*maxThreads)();
  int (*threadNumber)();
  int (*inParallel)();
};

/// Returns the library that the host has loaded, or else loads GNU's. Throws if
/// there is none.
const OpenMp &getOpenMp();

/// A forked child has the pool's state but not its threads, so a parallel
/// region would hang there.
bool isForkedChild();

} // namespace opsmith
