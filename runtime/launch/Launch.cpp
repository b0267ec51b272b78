#include "runtime/launch/Launch.h"

#include "runtime/launch/Threads.h"
#include "runtime/process/ThreadBuffers.h"

#include <atomic>

namespace opsmith {

/// The `runTasks` of Steps.h, on the process's pool.
static auto onThreads(const KernelInfo &info, const int64_t *args) {
  return [&info, args](TasksEntry entry, int64_t start, int64_t tasks,
                       int64_t taskNanoseconds) {
    std::atomic<bool> succeeded = true;
    parallelFor(tasks, taskNanoseconds, [&](int64_t first, int64_t last) {
      ReusedBuffer::Lease scratch(getThreadBuffers().scratch,
                                  info.scratchBytes);
      if (entry(args, scratch.data(), start + first, start + last) != 0)
        succeeded.store(false, std::memory_order_relaxed);
    });
    return succeeded.load(std::memory_order_relaxed);
  };
}

Buffer packInput(const KernelCode &code, size_t pack, const void *source) {
  const KernelInfo &info = code.info;
  Buffer packed(info.packs[pack].bytes);
  std::vector<int64_t> args(addressWords(info));
  args[info.packs[pack].source] = reinterpret_cast<int64_t>(source);
  args[info.buffers + pack] = reinterpret_cast<int64_t>(packed.data());
  runPack(code, pack, onThreads(info, args.data()));
  return packed;
}

bool launch(const KernelCode &code, std::span<int64_t> args,
            const int64_t *plan) {
  ReusedBuffer::Lease memory(getThreadBuffers().call,
                             callBytes(code.info, args.data(), plan));
  return runSteps(code, args.data(), plan, memory.data(),
                  onThreads(code.info, args.data()));
}

} // namespace opsmith
