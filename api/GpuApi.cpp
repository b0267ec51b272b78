// The C functions for streams, and for the simulator.
#include "api/Handles.h"
#include "runtime/gpu/cuda/Device.h"

using namespace opsmith;

opsmith_status opsmith_kernel_launch(const opsmith_kernel *kernel,
                                     const DLTensor *const *inputs,
                                     const DLTensor *const *outputs,
                                     void *stream) {
  return guard([&] {
    kernelOf(kernel).call(nonNull(inputs, "inputs"),
                          nonNull(outputs, "outputs"),
                          {.stream = stream, .waits = false});
  });
}

opsmith_status opsmith_synchronize() {
  return guard(cuda::Device::synchronizeAll);
}

opsmith_status opsmith_kernel_simulate(const opsmith_kernel *kernel,
                                       const DLTensor *const *inputs,
                                       const DLTensor *const *outputs,
                                       opsmith_text *stats) {
  return produce(stats, [&] {
    return makeText(kernelOf(kernel).simulate(nonNull(inputs, "inputs"),
                                              nonNull(outputs, "outputs")));
  });
}
