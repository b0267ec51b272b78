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
    const Target &target = kernelOf(kernel).getTarget();
    if (!target.isSimulated)
      refuse("target is \"", target.name,
             "\", but only the simulator counts, as in \"sim:sm_80\"");
    std::string text;
    kernel->kernel.call(nonNull(inputs, "inputs"), nonNull(outputs, "outputs"),
                        {.stats = &text});
    return makeText(text);
  });
}
