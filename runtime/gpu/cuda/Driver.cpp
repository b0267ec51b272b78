#include "runtime/gpu/cuda/Driver.h"

#include "spec/Refusal.h"

#include <dlfcn.h>
#include <string>

namespace opsmith::cuda {

[[noreturn]] static void refuseGpu(const std::string &reason) {
  throw Refusal("no GPU can be used: " + reason +
                ". The targets cpu and sim:sm_80 need none, nor does "
                "--target sm_80 --emit ptx");
}

template <typename Function>
static void findSymbol(void *library, const char *name, Function *&function) {
  function = reinterpret_cast<Function *>(dlsym(library, name));
  if (!function)
    refuseGpu(std::string("the CUDA driver lacks ") + name);
}

static std::string formatVersion(int version) {
  return std::to_string(version / 1000) + '.' +
         std::to_string(version % 1000 / 10);
}

static std::string describe(const Driver &opened, int status) {
  const char *text = nullptr;
  opened.cuGetErrorString.unchecked(status, &text);
  return std::string(text ? text : "unknown error") + " (CUDA error " +
         std::to_string(status) + ")";
}

static Driver openDriver() {
  void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (!library)
    refuseGpu(std::string("the CUDA driver is not installed (") + dlerror() +
              ")");

  // First, since an old driver lacks some of the other functions.
  int (*getVersion)(int *) = nullptr;
  findSymbol(library, "cuDriverGetVersion", getVersion);
  int version = 0;
  if (getVersion(&version) == 0 && version < oldestDriver)
    refuseGpu("the driver is for CUDA " + formatVersion(version) +
              ", but must be for " + formatVersion(oldestDriver) + " or later");

  Driver opened;
#define OPSMITH_FIND(function, ...)                                            \
  findSymbol(library, opened.function.name, opened.function.unchecked);
  OPSMITH_DRIVER_FUNCTIONS(OPSMITH_FIND)
#undef OPSMITH_FIND
  if (int status = opened.cuInit.unchecked(0))
    refuseGpu("the CUDA driver says: " + describe(opened, status));
  return opened;
}

const Driver &driver() {
  static const Driver opened = openDriver();
  return opened;
}

void throwDriverError(const char *function, int status) {
  throw std::runtime_error(std::string(function) +
                           " failed: " + describe(driver(), status));
}

} // namespace opsmith::cuda
