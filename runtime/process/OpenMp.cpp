#include "runtime/process/OpenMp.h"

#include <dlfcn.h>
#include <fstream>
#include <link.h>
#include <optional>
#include <pthread.h>
#include <sstream>
#include <stdexcept>
#include <string>

namespace opsmith {

static bool poolWasLost = false;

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
  poolWasLost = findLoadedLibrary() && wasForked();
  pthread_atfork(nullptr, nullptr, [] { poolWasLost = true; });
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

const OpenMp &getOpenMp() {
  static const OpenMp openMp = findOpenMp();
  return openMp;
}

bool isForkedChild() { return poolWasLost; }

} // namespace opsmith
