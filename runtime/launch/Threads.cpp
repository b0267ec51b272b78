#include "runtime/launch/Threads.h"

#include "runtime/process/OpenMp.h"

#include <atomic>
#include <exception>
#include <mutex>
#include <vector>
#include <xmmintrin.h>

namespace opsmith {
namespace {

/// One parallelFor in flight.
struct Job {
  const std::function<void(int64_t, int64_t)> &body;
  Shares shares;
  /// The caller's rounding and flushing of subnormals. Without them a result
  /// would depend on which thread took a task.
  unsigned floatMode = _mm_getcsr();
  std::atomic_flag failed;
  std::exception_ptr error;
};

} // namespace

int threadCount() {
  if (isForkedChild() || getOpenMp().inParallel())
    return 1;
  return getOpenMp().maxThreads();
}

static void work(void *context) {
  Job &job = *static_cast<Job *>(context);
  unsigned ownMode = _mm_getcsr();
  _mm_setcsr(job.floatMode);
  try {
    job.shares.work(getOpenMp().threadNumber(), job.body);
  } catch (...) {
    if (!job.failed.test_and_set())
      job.error = std::current_exception();
  }
  _mm_setcsr(ownMode);
}

void detail::shareTasks(int64_t tasks, int64_t taskNanoseconds,
                        const std::function<void(int64_t, int64_t)> &body) {
  int workers = countWorkers(tasks, taskNanoseconds, threadCount());
  static std::mutex pool;
  std::unique_lock lock(pool, std::defer_lock);
  if (workers == 1 || !lock.try_lock()) {
    body(0, tasks);
    return;
  }

  // The lock guards it.
  static std::vector<Shares::Share> room;
  if (std::ssize(room) < workers)
    room.resize(workers);
  Job job{body, Shares(room.data(), workers, tasks, taskNanoseconds)};
  // Always the whole team: libgomp ends the threads that a smaller one spares.
  getOpenMp().parallel(work, &job, /*threads=*/0, /*flags=*/0);
  if (job.error)
    std::rethrow_exception(job.error);
}

} // namespace opsmith
