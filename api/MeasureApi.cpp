// The C functions that check results and measure speed.
#include "api/Handles.h"
#include "engine/Comparison.h"
#include "engine/Floor.h"
#include "engine/OpenExtents.h"
#include "engine/Timing.h"
#include "reference/Reference.h"

using namespace opsmith;

static const Problem &staticProblemOf(const opsmith_spec *spec) {
  checkStatic(problemOf(spec).getSpec());
  return problemOf(spec);
}

opsmith_status opsmith_fill_random(const opsmith_spec *spec, size_t position,
                                   uint64_t seed, const DLTensor *tensor) {
  return guard(
      [&] { fillRandom(staticProblemOf(spec), position, seed, tensor); });
}

opsmith_status opsmith_check(const opsmith_spec *spec,
                             const DLTensor *const *inputs,
                             const DLTensor *const *outputs,
                             opsmith_comparison *comparisons) {
  return guard([&] {
    const Problem &problem = staticProblemOf(spec);
    compareWithReference(problem, nonNull(inputs, "inputs"),
                         nonNull(outputs, "outputs"),
                         nonNull(comparisons, "comparisons"));
  });
}

opsmith_status opsmith_kernel_time(const opsmith_kernel *kernel,
                                   const DLTensor *const *inputs,
                                   const DLTensor *const *outputs,
                                   double seconds, double *median) {
  return produce(median, [&] {
    checkSeconds(seconds);
    const BoundKernel &bound = kernelOf(kernel);
    return timeKernel(bound, nonNull(inputs, "inputs"),
                      nonNull(outputs, "outputs"), seconds);
  });
}

opsmith_status opsmith_count_work(const opsmith_spec *spec,
                                  opsmith_work *work) {
  return produce(work, [&] {
    auto [flops, bytes] = reference::countWork(staticProblemOf(spec).getSpec());
    return opsmith_work{flops, bytes};
  });
}

opsmith_status opsmith_measure_floor(const opsmith_spec *spec,
                                     const char *target, opsmith_floor *floor) {
  return produce(floor, [&] {
    const Spec &known = staticProblemOf(spec).getSpec();
    return measureFloor(known, findRunTarget(target));
  });
}
