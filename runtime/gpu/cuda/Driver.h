// The part of the CUDA driver's interface that opsmith uses. It is declared
// here so that building needs no toolkit; a test compares it with cuda.h.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace opsmith::cuda {

/// A context, stream, module, function or memory pool.
using Handle = void *;
using Address = uint64_t;

/// CUDA 12.0, the first that reads the PTX that we emit.
inline constexpr int oldestDriver = 12000;

enum DeviceAttribute : int {
  MaxGridBlocks = 5,
  CapabilityMajor = 75,
  CapabilityMinor = 76,
  MaxSharedBytesOptIn = 97
};
inline constexpr int functionMaxSharedBytes = 8;
inline constexpr int jitErrorLog = 5, jitErrorLogBytes = 6;
inline constexpr int captureModeRelaxed = 2;
inline constexpr unsigned streamNonBlocking = 1;
inline constexpr unsigned hostMemoryMapped = 2;
inline constexpr int poolReleaseThreshold = 4;

struct PoolProperties {
  int pinnedType = 1, noHandleTypes = 0, deviceLocation = 1;
  int device = 0;
  std::array<uint64_t, 9> unused{};
};

/// Each function by its name in cuda.h, the suffix of its symbol, and its
/// parameters. All return 0 for success.
#define OPSMITH_DRIVER_FUNCTIONS(F)                                            \
  F(cuGetErrorString, "", int, const char **)                                  \
  F(cuInit, "", unsigned)                                                      \
  F(cuDeviceGetCount, "", int *)                                               \
  F(cuDeviceGet, "", int *, int)                                               \
  F(cuDeviceGetAttribute, "", int *, int, int)                                 \
  F(cuDevicePrimaryCtxRetain, "", Handle *, int)                               \
  F(cuCtxGetCurrent, "", Handle *)                                             \
  F(cuCtxGetDevice, "", int *)                                                 \
  F(cuCtxPushCurrent, "_v2", Handle)                                           \
  F(cuCtxPopCurrent, "_v2", Handle *)                                          \
  F(cuCtxSynchronize, "")                                                      \
  F(cuThreadExchangeStreamCaptureMode, "", int *)                              \
  F(cuStreamCreate, "", Handle *, unsigned)                                    \
  F(cuStreamIsCapturing, "", Handle, int *)                                    \
  F(cuStreamSynchronize, "", Handle)                                           \
  F(cuModuleLoadDataEx, "", Handle *, const void *, unsigned, int *, void **)  \
  F(cuModuleGetFunction, "", Handle *, Handle, const char *)                   \
  F(cuFuncSetAttribute, "", Handle, int, int)                                  \
  F(cuLaunchKernel, "", Handle, unsigned, unsigned, unsigned, unsigned,        \
    unsigned, unsigned, unsigned, Handle, void **, void **)                    \
  F(cuMemAlloc, "_v2", Address *, size_t)                                      \
  F(cuMemFree, "_v2", Address)                                                 \
  F(cuMemHostAlloc, "", void **, size_t, unsigned)                             \
  F(cuMemcpyAsync, "", Address, Address, size_t, Handle)                       \
  F(cuMemPoolCreate, "", Handle *, const PoolProperties *)                     \
  F(cuMemPoolSetAttribute, "", Handle, int, void *)                            \
  F(cuMemAllocFromPoolAsync, "", Address *, size_t, Handle, Handle)            \
  F(cuMemFreeAsync, "", Address, Handle)

[[noreturn]] void throwDriverError(const char *function, int status);

/// Calling it throws if the driver reports an error.
template <typename... Parameters>
struct DriverFunction {
  void operator()(Parameters... arguments) const {
    if (int status = unchecked(arguments...))
      throwDriverError(name, status);
  }

  const char *name;
  int (*unchecked)(Parameters...) = nullptr;
};

struct Driver {
#define OPSMITH_DECLARE(name, suffix, ...)                                     \
  DriverFunction<__VA_ARGS__> name{#name suffix};
  OPSMITH_DRIVER_FUNCTIONS(OPSMITH_DECLARE)
#undef OPSMITH_DECLARE
};

/// Opens the driver when first called. Throws a Refusal if there is none, if it
/// is too old, or if it finds no GPU.
const Driver &driver();

} // namespace opsmith::cuda
