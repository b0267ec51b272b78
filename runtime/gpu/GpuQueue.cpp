#include "runtime/gpu/GpuQueue.h"

#include "runtime/launch/Launch.h"

#include <algorithm>

namespace opsmith {

void enqueuePack(GpuQueue &queue, const KernelInfo &info, size_t pack,
                 int64_t source, int64_t packed) {
  std::vector<int64_t> parameters(FirstArgsWord + addressWords(info));
  int64_t *args = parameters.data() + FirstArgsWord;
  args[info.packs[pack].source] = source;
  args[info.buffers + pack] = packed;
  queue.launch(pack, info.packs[pack].tasks, parameters);
}

void enqueueKernel(GpuQueue &queue, const KernelInfo &info,
                   std::span<const int64_t> args, const int64_t *plan) {
  std::vector<int64_t> parameters(FirstArgsWord + args.size());
  std::ranges::copy(args, parameters.begin() + FirstArgsWord);
  int64_t *word = parameters.data() + FirstArgsWord + info.buffers;
  size_t function = 0;
  for (const PackInfo &pack : info.packs) {
    if (*word == 0) {
      *word = queue.borrow(pack.bytes, gpuPackName(function));
      queue.launch(function, pack.tasks, parameters);
    }
    ++word;
    ++function;
  }

  plan += info.results;
  for (int64_t i = 0; i < info.temporaries; ++i)
    *word++ = queue.borrow(*plan++, "temporary" + std::to_string(i));
  int64_t start = 0;
  for (int64_t end : std::span(plan, info.stepNanoseconds.size())) {
    queue.launch(function++, end - start, parameters);
    start = end;
  }
}

} // namespace opsmith
