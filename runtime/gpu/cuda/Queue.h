#pragma once

#include "runtime/gpu/GpuQueue.h"
#include "runtime/gpu/cuda/Device.h"

namespace opsmith::cuda {

/// Puts launches on a stream. Nothing but `wait` waits, so a graph can capture
/// all the rest.
class Queue : public GpuQueue {
public:
  Queue(const Module &module, Handle stream)
      : scope(module.device), module(module), stream(stream) {}
  /// Gives back what was borrowed, in the stream's order.
  ~Queue() override;

  int64_t borrow(int64_t bytes, const std::string &name) override;
  void launch(size_t function, int64_t blocks,
              std::span<int64_t> parameters) override;

  void wait() const { driver().cuStreamSynchronize(stream); }

private:
  Device::Scope scope;
  const Module &module;
  Handle stream;
  std::vector<Address> borrowed;
};

} // namespace opsmith::cuda
