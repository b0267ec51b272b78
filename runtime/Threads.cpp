#include "runtime/Threads.h"

#include <algorithm>
#include <atomic>
#include <dlfcn.h>
#include <exception>
#include <fstream>
#include <mutex>
#include <pthread.h>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

namespace opsmith {
namespace {

/// The entry points of GNU's OpenMP library, which LLVM's and Intel's have too.
struct OpenMp {
  void (*parallel)(void (*)(void *), void *, unsigned threads, unsigned flags);
  int (*maxThreads)();
  int (*threadNumber)();
  int (*inParallel)();
};

/// The tasks that one thread starts on, in a cache line of their own.
struct alignas(64) Share {
  std::atomic<int64_t> next;
  int64_t end;
};

/// One parallelFor in flight.
struct Job {
  const std::function<void(int64_t, int64_t)> &body;
  Share *shares;
  int workers;
  int64_t smallestPiece;
  std::atomic_flag failed;
  std::exception_ptr error;
};

} // namespace

/// A thread takes this fraction of what is left of a share. Pieces shrink, so
/// there are few, and yet the threads finish together.
static constexpr int64_t piecesAhead = 4;
/// A smaller piece would cost about as much to take as to run.
static constexpr int64_t pieceNanoseconds = 1000;

/// A forked child has the pool's state but not its threads, and would hang.
static bool isForkedChild = false;

/// Linux flags a process from its fork until it starts another program.
static bool wasForked() {
  constexpr unsigned forkedWithoutExec = 0x40;
  std::string status;
  std::getline(std::ifstream("/proc/self/stat"), status, '\0');
  // The flags are the seventh field after the program's name.
  std::istringstream fields(status.substr(status.rfind(')') + 1));
  std::string skipped;
  for (int field = 1; field < 7; ++field)
    fields >> skipped;
  unsigned flags = 0;
  fields >> flags;
  return flags & forkedWithoutExec;
}

[[gnu::constructor]] static void watchForForks() {
  // The host may have used its pool and forked before it loaded this library.
  isForkedChild = (dlsym(RTLD_DEFAULT, "GOMP_parallel") ||
                   dlopen("libgomp.so.1", RTLD_LAZY | RTLD_NOLOAD)) &&
                  wasForked();
  pthread_atfork(nullptr, nullptr, [] { isForkedChild = true; });
}

static OpenMp findOpenMp() {
  void *library = RTLD_DEFAULT;
  if (!dlsym(library, "GOMP_parallel")) {
    library = dlopen("libgomp.so.1", RTLD_NOW);
    if (!library)
      throw std::runtime_error(
          std::string("threads need GNU OpenMP (libgomp1 on Debian): ") +
          dlerror());
  }
  OpenMp openMp{};
  auto find = [&]<typename Function>(Function &function, const char *name) {
    function = reinterpret_cast<Function>(dlsym(library, name));
    if (!function)
      throw std::runtime_error(std::string("the OpenMP library lacks ") + name);
  };
  find(openMp.parallel, "GOMP_parallel");
  find(openMp.maxThreads, "omp_get_max_threads");
  find(openMp.threadNumber, "omp_get_thread_num");
  find(openMp.inParallel, "omp_in_parallel");
  return openMp;
}

static const OpenMp &getOpenMp() {
  static const OpenMp openMp = findOpenMp();
  return openMp;
}

int threadCount() {
  if (isForkedChild || getOpenMp().inParallel())
    return 1;
  return getOpenMp().maxThreads();
}

static void drain(Share &share, const Job &job) {
  int64_t first = share.next.load(std::memory_order_relaxed);
  while (first < share.end) {
    int64_t left = share.end - first;
    int64_t last =
        first + std::min(left, std::max(left / piecesAhead, job.smallestPiece));
    if (share.next.compare_exchange_weak(first, last,
                                         std::memory_order_relaxed)) {
      job.body(first, last);
      first = share.next.load(std::memory_order_relaxed);
    }
  }
}

/// Every worker visits every share, so a team that is smaller than was asked
/// for still runs all tasks.
static void work(void *context) {
  Job &job = *static_cast<Job *>(context);
  int self = getOpenMp().threadNumber();
  if (self >= job.workers)
    return;
  try {
    for (int offset = 0; offset < job.workers; ++offset)
      drain(job.shares[(self + offset) % job.workers], job);
  } catch (...) {
    if (!job.failed.test_and_set())
      job.error = std::current_exception();
  }
}

void detail::shareTasks(int64_t tasks, int64_t taskNanoseconds,
                        const std::function<void(int64_t, int64_t)> &body) {
  auto count = static_cast<double>(tasks);
  double affordable =
      count * static_cast<double>(taskNanoseconds) / nanosecondsPerThread;
  auto workers = static_cast<int>(
      std::min<double>({count, affordable, 1. * threadCount()}));

  static std::mutex pool;
  std::unique_lock lock(pool, std::defer_lock);
  if (workers == 1 || !lock.try_lock()) {
    body(0, tasks);
    return;
  }

  thread_local std::vector<Share> shares;
  if (std::ssize(shares) < workers)
    shares = std::vector<Share>(workers);
  int64_t first = 0;
  for (int worker = 0; worker < workers; ++worker) {
    shares[worker].next.store(first, std::memory_order_relaxed);
    first += (tasks - first) / (workers - worker);
    shares[worker].end = first;
  }

  Job job{body, shares.data(), workers,
          std::max<int64_t>(1, pieceNanoseconds / taskNanoseconds)};
  // Always the whole team: libgomp ends the threads that a smaller one spares.
  getOpenMp().parallel(work, &job, /*threads=*/0, /*flags=*/0);
  if (job.error)
    std::rethrow_exception(job.error);
}

} // namespace opsmith
