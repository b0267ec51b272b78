#include "runtime/gpu/simulator/Block.h"

#include "runtime/gpu/simulator/Instructions.h"

#include <cstring>
#include <stdexcept>

namespace opsmith::simulator {

thread_local Block *Block::running = nullptr;

Block::Block(const Grid &grid)
    : grid(grid), shared(grid.function.sharedBytes, grid.function.threads),
      threads(grid.function.threads) {
  // Mapping the stacks takes longer than running a small kernel.
  thread_local std::vector<Fiber> fibers;
  fibers.resize(std::max(fibers.size(), threads.size()));
  for (int i = 0; i < std::ssize(threads); ++i) {
    threads[i].number = i;
    threads[i].fiber = &fibers[i];
  }
}

void Block::runThread() {
  Block &block = *running;
  Thread &thread = *block.current;
  block.grid.function.simulated(block.parameters.data());
  block.endCopies(thread, INT64_MAX);
  thread.site = nullptr;
  thread.fiber->suspend();
}

std::string Block::describeFault(const Thread &thread,
                                 const std::string &what) const {
  return "the simulator stopped " + grid.function.name + " in block " +
         std::to_string(parameters[FirstBlock] + number) + ", thread " +
         std::to_string(thread.number) + " at\n    " +
         (thread.site ? thread.site : "its end") + "\n  " + what;
}

/// Returns false if the threads have all ended, or are not enough for their
/// instruction.
bool Block::executeTogether(std::span<Thread> group) {
  Thread &first = group.front();
  try {
    for (const Thread &other : group)
      if (other.site != first.site)
        throw std::runtime_error(
            "divergence: a barrier or warp instruction needs every thread, but "
            "thread " +
            std::to_string(other.number) + " is at\n    " +
            (other.site ? other.site : "its end"));
    if (!first.site || (first.instruction->scope == Scope::Block &&
                        group.size() != threads.size()))
      return false;
    first.instruction->execute(*this, group);
    return true;
  } catch (const std::runtime_error &error) {
    throw std::runtime_error(describeFault(first, error.what()));
  }
}

void Block::runWarp(std::span<Thread> lanes) {
  do {
    for (Thread &thread : lanes) {
      current = &thread;
      thread.fiber->resume();
      if (!fault.empty())
        throw std::runtime_error(fault);
    }
  } while (executeTogether(lanes));
  if (grid.counts)
    grid.counts->finishWarp();
}

void Block::run(std::span<const int64_t> ownParameters, int64_t ownNumber) {
  running = this;
  parameters = ownParameters;
  number = ownNumber;
  shared.reset();
  for (Thread &thread : threads)
    thread.fiber->restart(runThread);
  do {
    for (size_t first = 0; first < threads.size(); first += warpThreads)
      runWarp(std::span(threads).subspan(first, warpThreads));
  } while (executeTogether(threads));
}

void Block::admit(const Thread &thread, const Request &request) const {
  if (int64_t excess = request.address & (request.alignment - 1))
    throw std::runtime_error("misaligned: it " + request.describe() + " at " +
                             std::to_string(excess) + " past a multiple of " +
                             std::to_string(request.alignment));
  if (grid.counts)
    grid.counts->add(thread.site, thread.iteration, thread.number % warpThreads,
                     request);
}

std::byte *Block::locateShared(const Thread &thread, const Request &request) {
  admit(thread, request);
  return shared.touch(thread.number, thread.site, request);
}

std::byte *Block::locate(const Thread &thread, const Request &request) {
  if (request.isShared())
    return locateShared(thread, request);
  admit(thread, request);
  checkBounds(grid.memory, request);
  return reinterpret_cast<std::byte *>(request.address);
}

void Block::beginCopy(Thread &thread, const Request &target, int64_t source,
                      int32_t bytes) {
  if (bytes < 0 || bytes > target.bytes)
    throw std::runtime_error("it takes " + std::to_string(bytes) +
                             " bytes for a copy of " +
                             std::to_string(target.bytes));
  AsyncCopy copy{target, {}, thread.committedGroups};
  Request read{source, bytes, target.alignment, RequestKind::Load};
  if (bytes > 0) {
    checkBounds(grid.memory, read);
    std::memcpy(copy.bytes.data(), locate(thread, read), bytes);
  }
  admit(thread, target);
  shared.beginCopy(thread.number, thread.site, target);
  thread.copies.push_back(copy);
}

void Block::endCopies(Thread &thread, int64_t group) {
  for (; !thread.copies.empty() && thread.copies.front().group < group;
       thread.copies.pop_front()) {
    const AsyncCopy &copy = thread.copies.front();
    std::memcpy(shared.endCopy(copy.target), copy.bytes.data(),
                copy.target.bytes);
  }
}

} // namespace opsmith::simulator
