// How threads divide the tasks of a step. Kernels that are shipped ahead of
// time carry this code too, so it uses no library.
#pragma once

#include <stdint.h>

namespace opsmith {

/// How many of `threads` the tasks are worth: at least one.
inline int countWorkers(int64_t tasks, int64_t taskNanoseconds, int threads) {
  // Less work than this for each thread does not pay for waking it.
  constexpr double nanosecondsPerThread = 3000;
  double affordable = static_cast<double>(tasks) *
                      static_cast<double>(taskNanoseconds) /
                      nanosecondsPerThread;
  int64_t workers = tasks < threads ? tasks : threads;
  if (affordable < static_cast<double>(workers))
    workers = static_cast<int64_t>(affordable);
  return workers > 1 ? static_cast<int>(workers) : 1;
}

/// Tasks [0, tasks), dealt out to workers. Each starts on a contiguous share
/// and then helps the others, so any one of them would finish all tasks alone.
class Shares {
public:
  /// In a cache line of its own.
  struct alignas(64) Share {
    int64_t next, end;
  };

  /// `room` has a Share for each of the workers that countWorkers allowed.
  Shares(Share *room, int workers, int64_t tasks, int64_t taskNanoseconds)
      : shares(room), workers(workers),
        smallestPiece(taskNanoseconds < pieceNanoseconds
                          ? pieceNanoseconds / taskNanoseconds
                          : 1) {
    int64_t first = 0;
    for (int worker = 0; worker < workers; ++worker) {
      shares[worker].next = first;
      first += (tasks - first) / (workers - worker);
      shares[worker].end = first;
    }
  }

  /// Calls `body(first, last)` on the pieces that `worker` gets. A number past
  /// the last worker's gets none.
  template <typename Body>
  void work(int worker, const Body &body) const {
    if (worker >= workers)
      return;
    for (int offset = 0; offset < workers; ++offset)
      drain(shares[(worker + offset) % workers], body);
  }

private:
  /// A worker takes this fraction of what is left of a share. Pieces shrink, so
  /// there are few, and yet the workers finish together.
  static constexpr int64_t piecesAhead = 4;
  /// A smaller piece would cost about as much to take as to run.
  static constexpr int64_t pieceNanoseconds = 1000;

  template <typename Body>
  void drain(Share &share, const Body &body) const {
    int64_t first = __atomic_load_n(&share.next, __ATOMIC_RELAXED);
    while (first < share.end) {
      int64_t left = share.end - first, piece = left / piecesAhead;
      if (piece < smallestPiece)
        piece = smallestPiece < left ? smallestPiece : left;
      if (__atomic_compare_exchange_n(&share.next, &first, first + piece,
                                      /*weak=*/true, __ATOMIC_RELAXED,
                                      __ATOMIC_RELAXED)) {
        body(first, first + piece);
        first = __atomic_load_n(&share.next, __ATOMIC_RELAXED);
      }
    }
  }

  Share *shares;
  int workers;
  int64_t smallestPiece;
};

} // namespace opsmith
