#include "runtime/gpu/simulator/Queue.h"

#include "runtime/gpu/simulator/Block.h"
#include "runtime/launch/Threads.h"

#include <cstring>

namespace opsmith::simulator {

/// So small that every test meets the cut that a GPU makes after 2^31 blocks.
static constexpr int64_t gridLimit = 3;
static constexpr int64_t blockNanoseconds = 100'000;

Buffer allocatePoisoned(int64_t bytes) {
  Buffer buffer(bytes);
  std::memset(buffer.data(), 0xff, bytes);
  return buffer;
}

static Region writable(std::string name, const void *start, int64_t bytes) {
  auto begin = reinterpret_cast<int64_t>(start);
  return {std::move(name), begin, begin + bytes, true};
}

Queue::Queue(const GpuProgram &program, GlobalMemory tensors,
             std::string *stats)
    : program(program), memory(std::move(tensors)), stats(stats) {
  memory.push_back(writable("the bad-index flag", &flag, sizeof flag));
}

int64_t Queue::borrow(int64_t bytes, const std::string &name) {
  borrowed.push_back(allocatePoisoned(bytes));
  return memory.emplace_back(writable(name, borrowed.back().data(), bytes))
      .begin;
}

void Queue::launch(size_t function, int64_t blocks,
                   std::span<int64_t> parameters) {
  Counts counts;
  Grid grid{program.functions[function], memory, stats ? &counts : nullptr};
  parameters[FlagAddress] = reinterpret_cast<int64_t>(&flag);
  auto runBlocks = [&](int64_t first, int64_t last) {
    Block block(grid);
    std::vector<int64_t> own(parameters.begin(), parameters.end());
    // Backwards, so that a kernel cannot lean on the order of its blocks.
    for (int64_t task = last - 1; task >= first; --task) {
      own[FirstBlock] = task - task % gridLimit;
      block.run(own, task % gridLimit);
    }
  };
  // Counting stays on one thread.
  parallelFor(blocks, stats ? 0 : blockNanoseconds, runBlocks);
  if (stats)
    *stats += counts.describe(grid.function, blocks);
}

} // namespace opsmith::simulator
