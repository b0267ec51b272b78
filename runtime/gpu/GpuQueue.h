// Turns a call of a GPU kernel into launches, for the driver or the simulator.
#pragma once

#include "runtime/abi/KernelImage.h"

#include <span>

namespace opsmith {

/// Takes the work of one call, and runs it in order.
class GpuQueue {
public:
  virtual ~GpuQueue() = default;

  /// Returns the address of memory for the launches of this queue.
  virtual int64_t borrow(int64_t bytes, const std::string &name) = 0;

  /// Runs one of the program's functions. It sets the parameters that come
  /// before `FirstArgsWord` itself.
  virtual void launch(size_t function, int64_t blocks,
                      std::span<int64_t> parameters) = 0;
};

/// Makes the pack number `pack` at `packed`, from the input at `source`.
void enqueuePack(GpuQueue &queue, const KernelInfo &info, size_t pack,
                 int64_t source, int64_t packed);

/// Runs every step. `args` is as for `launch` in Launch.h.
void enqueueKernel(GpuQueue &queue, const KernelInfo &info,
                   std::span<const int64_t> args, const int64_t *plan);

} // namespace opsmith
