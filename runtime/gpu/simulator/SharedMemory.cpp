#include "runtime/gpu/simulator/SharedMemory.h"

#include "runtime/abi/GpuKernel.h"

#include <algorithm>
#include <span>
#include <stdexcept>

namespace opsmith::simulator {

SharedMemory::SharedMemory(int64_t bytes, int64_t threads)
    : values(bytes), histories(bytes), warpBarriers(threads / warpThreads) {}

void SharedMemory::reset() {
  std::fill_n(values.data(), histories.size(), std::byte{0xff});
  synchronizeBlock();
}

bool SharedMemory::precedes(const Use &earlier, int thread) const {
  if (earlier.isInFlight)
    return false;
  int warp = thread / warpThreads;
  return earlier.time < blockBarrier || earlier.thread == thread ||
         (earlier.thread / warpThreads == warp &&
          earlier.time < warpBarriers[warp]);
}

void SharedMemory::recordRead(History &history, const Use &read) const {
  auto &[first, second] = history.reads;
  if (precedes(first, read.thread))
    first = read;
  else if (precedes(second, read.thread) ||
           first.thread / warpThreads == second.thread / warpThreads)
    second = read;
}

std::byte *SharedMemory::touch(int thread, const char *site,
                               const Request &request) {
  int64_t offset = request.address - sharedBase;
  auto describe = [&] {
    return "it " + request.describe() + " at offset " + std::to_string(offset) +
           " of shared memory";
  };
  if (offset < 0 || offset + request.bytes > std::ssize(histories))
    throw std::runtime_error("out of bounds: " + describe() + ", which has " +
                             std::to_string(histories.size()));
  auto race = [&](const Use &earlier, const char *verb) {
    return std::runtime_error(
        "race: " + describe() + ", which thread " +
        std::to_string(earlier.thread) + " " +
        (earlier.isInFlight ? "is still copying to, with no wait" : verb) +
        " since\n    " + earlier.site);
  };

  Use use{site, now, int16_t(thread), request.kind == RequestKind::Atomic};
  for (History &history : std::span(histories).subspan(offset, request.bytes)) {
    if (!precedes(history.write, thread) &&
        !(use.isAtomic && history.write.isAtomic))
      throw race(history.write, "wrote, with no barrier");
    if (request.kind == RequestKind::Load) {
      recordRead(history, use);
      continue;
    }
    for (const Use &read : history.reads)
      if (!precedes(read, thread))
        throw race(read, "read, with no barrier");
    history.write = use;
  }
  return values.data() + offset;
}

void SharedMemory::beginCopy(int thread, const char *site,
                             const Request &request) {
  int64_t offset = touch(thread, site, request) - values.data();
  for (History &history : std::span(histories).subspan(offset, request.bytes))
    history.write.isInFlight = true;
}

std::byte *SharedMemory::endCopy(const Request &request) {
  int64_t offset = request.address - sharedBase;
  for (History &history : std::span(histories).subspan(offset, request.bytes)) {
    history.write.isInFlight = false;
    history.write.time = now;
  }
  return values.data() + offset;
}

} // namespace opsmith::simulator
