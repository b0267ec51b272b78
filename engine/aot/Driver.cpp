// The code that ships with kernels, in place of the runtime. The build compiles
// it to bitcode for each architecture's first CPU, with no library.
#include "engine/aot/Driver.h"
#include "engine/aot/Prelude.h"
#include "runtime/launch/Shares.h"

#ifdef __x86_64__
#include "engine/aot/X86Features.h"

#include <cpuid.h>
#endif

namespace opsmith::aot {

#ifdef __x86_64__
static bool reports(const X86Feature &feature) {
  unsigned words[4] = {};
  __get_cpuid_count(feature.leaf, feature.subleaf, &words[0], &words[1],
                    &words[2], &words[3]);
  return words[feature.word] >> feature.bit & 1;
}

static uint64_t askForFeatures() {
  uint32_t saved = 0;
  if (reports({"osxsave", 1, 0, X86Feature::Ecx, 27}))
    asm volatile("xgetbv" : "=a"(saved) : "c"(0) : "edx");
  uint64_t features = 0;
  for (const X86Feature &feature : x86Features)
    if (reports(feature) && (saved & feature.state) == feature.state)
      features |= uint64_t(1) << (&feature - x86Features);
  return features;
}

/// CPUID is slow in a virtual machine. Threads that race store the same answer.
static bool canRun(const ShippedKernel &kernel) {
  static uint64_t known;
  uint64_t features = __atomic_load_n(&known, __ATOMIC_RELAXED);
  if (!features)
    __atomic_store_n(&known, features = askForFeatures(), __ATOMIC_RELAXED);
  return (kernel.features & ~features) == 0;
}
#else
static bool canRun(const ShippedKernel &) { return true; }
#endif

/// From the start of the caller's memory to its aligned part: 1 to 64 bytes.
/// The first byte of `packed` records it.
static uint8_t leadOf(const void *memory) {
  return kernelAlignment -
         reinterpret_cast<uintptr_t>(memory) % kernelAlignment;
}

static char *alignedPart(const void *memory) {
  return reinterpret_cast<char *>(reinterpret_cast<uintptr_t>(memory) +
                                  leadOf(memory));
}

/// Returns `use(args)`, with the addresses in `packed` filled in.
template <typename Use>
static auto withArgs(const ShippedKernel &kernel, const void *packed,
                     const Use &use) {
  int64_t words = addressWords(kernel.info) + kernel.openExtents + 1;
  auto *args = static_cast<int64_t *>(__builtin_alloca(words * 8));
  for (int64_t word = 0; word < words; ++word)
    args[word] = 0;
  for (auto [word, offset] : kernel.stored)
    args[word] = reinterpret_cast<int64_t>(alignedPart(packed)) + offset;
  return use(args);
}

/// Returns `use(args, plan)`, unless `dims` are bad.
template <typename Use>
static int withPlan(const ShippedKernel &kernel, const int64_t *dims,
                    const void *packed, const Use &use) {
  auto *plan =
      static_cast<int64_t *>(__builtin_alloca(planWords(kernel.info) * 8));
  if ((kernel.openExtents > 0 && !dims) || kernel.shapes(dims, plan) != 0)
    return OPSMITH_RUN_BAD_DIMS;
  return withArgs(kernel, packed, [&](int64_t *args) {
    for (int64_t i = 0; i < kernel.openExtents; ++i)
      args[addressWords(kernel.info) + i] = dims[i];
    return use(args, plan);
  });
}

namespace {

/// The aligned part of `scratch`: what the call needs as a whole, then the
/// workers' shares, and then each worker's own.
struct ScratchLayout {
  ScratchLayout(const ShippedKernel &kernel, const int64_t *args,
                const int64_t *plan, int threads)
      : shares(callBytes(kernel.info, args, plan)),
        workers(nextOffset(shares,
                           threads > 1 ? threads * sizeof(Shares::Share) : 0)),
        workerBytes(nextOffset(0, kernel.info.scratchBytes)),
        end(nextOffset(workers, workerBytes * (threads > 1 ? threads : 1))) {}

  int64_t shares, workers, workerBytes, end;
};

} // namespace

template <typename Body>
static void runOnPool(const opsmith_threads &pool, int workers, Body body) {
  pool.parallel_for(
      pool.context, workers,
      [](void *closure, int worker) {
        (*static_cast<Body *>(closure))(worker);
      },
      &body);
}

static int runCall(const ShippedKernel &kernel, int64_t *args,
                   const int64_t *plan, void *scratch,
                   const opsmith_threads *pool) {
  int threads = pool ? pool->threads : 1;
  ScratchLayout layout(kernel, args, plan, threads);
  if (layout.end > 0 && !scratch)
    return OPSMITH_RUN_BAD_MEMORY;
  char *memory = alignedPart(scratch);

  auto runTasks = [&](TasksEntry entry, int64_t start, int64_t tasks,
                      int64_t taskNanoseconds) {
    bool succeeded = true;
    auto runPiece = [&](int worker, int64_t first, int64_t last) {
      char *own = memory + layout.workers + worker * layout.workerBytes;
      if (entry(args, own, start + first, start + last) != 0)
        __atomic_store_n(&succeeded, false, __ATOMIC_RELAXED);
    };
    if (int workers = countWorkers(tasks, taskNanoseconds, threads);
        workers > 1) {
      Shares shares(reinterpret_cast<Shares::Share *>(memory + layout.shares),
                    workers, tasks, taskNanoseconds);
      runOnPool(*pool, workers, [&](int worker) {
        shares.work(worker, [&](int64_t first, int64_t last) {
          runPiece(worker, first, last);
        });
      });
    } else if (tasks > 0) {
      runPiece(0, 0, tasks);
    }
    return succeeded;
  };
  return runSteps(kernel, args, plan, memory, runTasks) ? OPSMITH_RUN_OK
                                                        : OPSMITH_RUN_BAD_INDEX;
}

// A kernel's C functions call these, with their tensors in an array.
extern "C" {

void driverPack(const ShippedKernel &kernel, const char *const *constants,
                void *packed) {
  if (kernel.stored.size() == 0 || !packed || !canRun(kernel))
    return;
  *static_cast<uint8_t *>(packed) = leadOf(packed);
  char *scratch = alignedPart(packed) + kernel.packScratch;
  withArgs(kernel, packed, [&](int64_t *args) {
    for (auto [word, begin, end] : kernel.constants) {
      auto *copy = reinterpret_cast<char *>(args[word]);
      const char *original = *constants++;
      for (int64_t byte = begin; byte < end; ++byte)
        copy[byte] = original[byte];
      args[word] = reinterpret_cast<int64_t>(original);
    }
    for (auto [word, offset] : kernel.stored)
      if (word >= kernel.info.buffers)
        runPack(kernel, word - kernel.info.buffers,
                [&](TasksEntry entry, int64_t first, int64_t tasks, int64_t) {
                  entry(args, scratch, first, first + tasks);
                });
  });
}

int driverOutputShape(const ShippedKernel &kernel, const int64_t *dims,
                      int64_t *shape) {
  if (kernel.outputExtents.size() > 0 && !shape)
    return OPSMITH_RUN_BAD_MEMORY;
  return withPlan(kernel, dims, nullptr, [&](int64_t *, const int64_t *plan) {
    for (auto [isResult, value] : kernel.outputExtents)
      *shape++ = isResult ? plan[value] : value;
    return OPSMITH_RUN_OK;
  });
}

size_t driverScratchBytes(const ShippedKernel &kernel, const int64_t *dims,
                          int threads) {
  int64_t bytes = 0;
  withPlan(kernel, dims, nullptr, [&](int64_t *args, const int64_t *plan) {
    bytes = ScratchLayout(kernel, args, plan, threads).end;
    return OPSMITH_RUN_OK;
  });
  return bytes > 0 ? bytes + kernelAlignment : 0;
}

int driverRun(const ShippedKernel &kernel, const int64_t *dims,
              const void *const *tensors, const void *packed, void *scratch,
              const opsmith_threads *pool) {
  if (!canRun(kernel))
    return OPSMITH_RUN_WRONG_CPU;
  if (kernel.stored.size() > 0 &&
      (!packed || *static_cast<const uint8_t *>(packed) != leadOf(packed)))
    return OPSMITH_RUN_BAD_MEMORY;
  return withPlan(kernel, dims, packed,
                  [&](int64_t *args, const int64_t *plan) {
                    for (int64_t word : kernel.passed)
                      args[word] = reinterpret_cast<int64_t>(*tensors++);
                    return runCall(kernel, args, plan, scratch, pool);
                  });
}

} // extern "C"

} // namespace opsmith::aot
