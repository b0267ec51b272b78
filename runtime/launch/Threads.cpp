#include "runtime/launch/Threads.h"

#include <atomic>
#include <dlfcn.h>
#include <exception>
#include <fstream>
#include <link.h>
#include <mutex>
#include <optional>
#include <pthread.h>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>
#include <xmmintrin.h>

namespace opsmith {
namespace {

/// The entry points of GNU's OpenMP library, which LLVM's and Intel's have too.
struct OpenMp {
  void (*parallel)(void (*)(void *), void *, unsigned threads, unsigned flags);
  int (*maxThreads)();
  int (*threadNumber)();
  int (*inParallel)();
};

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

static void *findLoaded(const char *name) {
  return dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
}

/// LLVM's library shares its inner symbols with Intel's, which Paddle brings.
/// If it is loaded second, it binds to those and deadlocks.
static bool isLoadedBeforeLlvms(void *intels) {
  link_map *each = nullptr, *llvms = nullptr;
  if (void *library = findLoaded("libomp.so"); library && intels) {
    dlinfo(library, RTLD_DI_LINKMAP, static_cast<void *>(&llvms));
    dlinfo(intels, RTLD_DI_LINKMAP, static_cast<void *>(&each));
  }
  while (each && each != llvms)
    each = each->l_next;
  return each;
}

/// The host's OpenMP library, if it has one.
static std::optional<void *> findLoadedLibrary() {
  if (dlsym(RTLD_DEFAULT, "GOMP_parallel") &&
      !isLoadedBeforeLlvms(findLoaded("libiomp5.so")))
    return RTLD_DEFAULT;
  for (const char *name :
       {"libiomp5.so", "libgomp.so.1", "libomp.so", "libomp.so.5"})
    if (void *library = findLoaded(name))
      return library;
  return std::nullopt;
}

[[gnu::constructor]] static void watchForForks() {
  // The host may have used its pool and forked before it loaded this library.
  isForkedChild = findLoadedLibrary() && wasForked();
  pthread_atfork(nullptr, nullptr, [] { isForkedChild = true; });
}

static OpenMp findOpenMp() {
  std::optional<void *> library = findLoadedLibrary();
  if (!library) {
    library = dlopen("libgomp.so.1", RTLD_NOW);
    if (!*library)
      throw std::runtime_error(
          std::string("threads need GNU OpenMP (libgomp1 on Debian): ") +
          dlerror());
  }
  OpenMp openMp{};
  auto find = [&]<typename Function>(Function &function, const char *name) {
    function = reinterpret_cast<Function>(dlsym(*library, name));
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
