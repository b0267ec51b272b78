#include "runtime/Launch.h"

#include "runtime/Threads.h"

#include <algorithm>
#include <atomic>
#include <limits>

namespace opsmith {

int64_t planWords(const KernelInfo &info) {
  return std::max(maxRuleValues, info.results + info.temporaries +
                                     std::ssize(info.stepNanoseconds));
}

int64_t addressWords(const KernelInfo &info) {
  return info.buffers + std::ssize(info.packs) + info.temporaries;
}

static bool runTasks(KernelCode::Tasks entry, const int64_t *args,
                     int64_t scratchBytes, int64_t start, int64_t tasks,
                     int64_t taskNanoseconds) {
  std::atomic<bool> succeeded = true;
  parallelFor(tasks, taskNanoseconds, [&](int64_t first, int64_t last) {
    thread_local Workspace workspace;
    Workspace::Lease scratch(workspace, scratchBytes);
    if (entry(args, scratch.data(), start + first, start + last) != 0)
      succeeded.store(false, std::memory_order_relaxed);
  });
  return succeeded.load(std::memory_order_relaxed);
}

static void runPack(const KernelCode &code, size_t pack, const int64_t *args) {
  const KernelInfo &info = code.info;
  int64_t start = 0;
  for (size_t earlier = 0; earlier < pack; ++earlier)
    start += info.packs[earlier].tasks;
  runTasks(code.pack, args, info.scratchBytes, start, info.packs[pack].tasks,
           info.packs[pack].taskNanoseconds);
}

Buffer packInput(const KernelCode &code, size_t pack, const void *source) {
  const KernelInfo &info = code.info;
  Buffer packed(info.packs[pack].bytes);
  std::vector<int64_t> args(addressWords(info));
  args[info.packs[pack].source] = reinterpret_cast<int64_t>(source);
  args[info.buffers + pack] = reinterpret_cast<int64_t>(packed.data());
  runPack(code, pack, args.data());
  return packed;
}

/// Returns where the next piece may start after `bytes` at `offset`. A sum that
/// overflows gives a size that no allocation can meet.
static int64_t advance(int64_t offset, int64_t bytes) {
  constexpr int64_t most = std::numeric_limits<int64_t>::max() / 2;
  if (bytes < 0 || bytes > most - offset)
    return most;
  return offset + ((bytes + kernelAlignment - 1) & -kernelAlignment);
}

bool launch(const KernelCode &code, std::span<int64_t> args,
            const int64_t *plan) {
  const KernelInfo &info = code.info;
  // The packs and then the temporaries.
  std::span<int64_t> internal =
      args.first(addressWords(info)).subspan(info.buffers);
  size_t packs = info.packs.size();
  auto isMissing = [&](size_t i) { return i >= packs || internal[i] == 0; };
  auto bytesOf = [&](size_t i) {
    return i < packs ? info.packs[i].bytes : plan[info.results + i - packs];
  };

  int64_t bytes = 0;
  for (size_t i = 0; i < internal.size(); ++i)
    if (isMissing(i))
      bytes = advance(bytes, bytesOf(i));
  thread_local Workspace workspace;
  Workspace::Lease memory(workspace, bytes);

  int64_t offset = 0;
  for (size_t i = 0; i < internal.size(); ++i) {
    if (!isMissing(i))
      continue;
    internal[i] = reinterpret_cast<int64_t>(memory.data()) + offset;
    offset = advance(offset, bytesOf(i));
    if (i < packs)
      runPack(code, i, args.data());
  }

  const int64_t *stepEnd = plan + info.results + info.temporaries;
  int64_t start = 0;
  for (int64_t taskNanoseconds : info.stepNanoseconds) {
    if (!runTasks(code.run, args.data(), info.scratchBytes, start,
                  *stepEnd - start, taskNanoseconds))
      return false;
    start = *stepEnd++;
  }
  return true;
}

} // namespace opsmith
