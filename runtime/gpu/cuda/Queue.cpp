#include "runtime/gpu/cuda/Queue.h"

#include <algorithm>

namespace opsmith::cuda {

Queue::~Queue() {
  for (Address address : borrowed)
    driver().cuMemFreeAsync.unchecked(address, stream);
}

int64_t Queue::borrow(int64_t bytes, const std::string & /*name*/) {
  Address address = 0;
  driver().cuMemAllocFromPoolAsync(&address, std::max<int64_t>(bytes, 1),
                                   module.device.getPool(), stream);
  return int64_t(borrowed.emplace_back(address));
}

void Queue::launch(size_t function, int64_t blocks,
                   std::span<int64_t> parameters) {
  // The driver copies as many as the function has, before it returns.
  std::vector<void *> pointers(parameters.size());
  std::ranges::transform(parameters, pointers.begin(),
                         [](int64_t &word) { return &word; });
  parameters[FlagAddress] = reinterpret_cast<int64_t>(module.flag);
  const auto &[handle, geometry] = module.functions[function];
  int64_t limit = module.device.getGridLimit();
  for (int64_t first = 0; first < blocks; first += limit) {
    parameters[FirstBlock] = first;
    driver().cuLaunchKernel(handle, std::min(blocks - first, limit), 1, 1,
                            geometry.threads, 1, 1, geometry.sharedBytes,
                            stream, pointers.data(), nullptr);
  }
}

} // namespace opsmith::cuda
