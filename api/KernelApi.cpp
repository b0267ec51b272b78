// The C functions that compile and call kernels.
#include "api/Handles.h"
#include "runtime/launch/Threads.h"

using namespace opsmith;

static opsmith_kernel *compile(const std::shared_ptr<const Problem> &problem,
                               const char *target, KernelOptions options = {}) {
  return new opsmith_kernel{
      opsmith_spec(problem),
      BoundKernel(problem, findRunTarget(target), options)};
}

static KernelOptions readFlags(uint32_t flags) {
  if (flags & ~(OPSMITH_COMPILE_QUICK | OPSMITH_COMPILE_ANY_SHAPE |
                OPSMITH_COMPILE_QUICK_ONLY))
    refuse("flags is ", flags, ", but must be a sum of opsmith_compile_flag");
  KernelOptions options{.takesAnyShape =
                            (flags & OPSMITH_COMPILE_ANY_SHAPE) != 0};
  if (flags & OPSMITH_COMPILE_QUICK_ONLY)
    options.tiers = Tiers::QuickOnly;
  else if (flags & OPSMITH_COMPILE_QUICK)
    options.tiers = Tiers::QuickFirst;
  return options;
}

opsmith_status opsmith_spec_compile(const opsmith_spec *spec,
                                    const char *target,
                                    opsmith_kernel **kernel) {
  return opsmith_spec_compile_with(spec, target, /*flags=*/0, kernel);
}

opsmith_status opsmith_spec_compile_with(const opsmith_spec *spec,
                                         const char *target, uint32_t flags,
                                         opsmith_kernel **kernel) {
  return produce(kernel, [&] {
    return compile(nonNull(spec, "spec")->problem, target, readFlags(flags));
  });
}

opsmith_status opsmith_compile(const char *json, const char *target,
                               opsmith_kernel **kernel) {
  return produce(kernel, [&] {
    return compile(std::make_shared<Problem>(parseSpec(nonNull(json, "json"))),
                   target);
  });
}

opsmith_status opsmith_kernel_bind(const opsmith_kernel *kernel,
                                   const DLTensor *const *inputs,
                                   opsmith_kernel **result) {
  return opsmith_kernel_bind_after(kernel, inputs, nullptr, result);
}

opsmith_status opsmith_kernel_bind_after(const opsmith_kernel *kernel,
                                         const DLTensor *const *inputs,
                                         void *stream,
                                         opsmith_kernel **result) {
  return produce(result, [&] {
    const BoundKernel &parent = kernelOf(kernel);
    return new opsmith_kernel{
        opsmith_spec(kernel->spec.problem),
        BoundKernel(parent, nonNull(inputs, "inputs"), stream)};
  });
}

void opsmith_kernel_free(opsmith_kernel *kernel) { delete kernel; }

const opsmith_spec *opsmith_kernel_spec(const opsmith_kernel *kernel) {
  return &kernel->spec;
}

const char *opsmith_kernel_target(const opsmith_kernel *kernel) {
  return kernel->kernel.getTarget().name.c_str();
}

opsmith_input_use opsmith_kernel_input_use(const opsmith_kernel *kernel,
                                           size_t position) {
  return position < kernel->spec.inputs.size() ? kernel->kernel.getUse(position)
                                               : OPSMITH_INPUT_OPTIONAL;
}

const DLTensor *opsmith_kernel_bound_input(const opsmith_kernel *kernel,
                                           size_t position) {
  return kernel->kernel.findBound(position);
}

opsmith_status opsmith_kernel_output_shapes(const opsmith_kernel *kernel,
                                            const DLTensor *const *inputs,
                                            int64_t *const *shapes) {
  return guard([&] {
    kernelOf(kernel).getOutputShapes(nonNull(inputs, "inputs"),
                                     nonNull(shapes, "shapes"));
  });
}

opsmith_status opsmith_kernel_call(const opsmith_kernel *kernel,
                                   const DLTensor *const *inputs,
                                   const DLTensor *const *outputs) {
  return guard([&] {
    kernelOf(kernel).call(nonNull(inputs, "inputs"),
                          nonNull(outputs, "outputs"));
  });
}

opsmith_status opsmith_get_thread_count(int32_t *count) {
  return produce(count, threadCount);
}
