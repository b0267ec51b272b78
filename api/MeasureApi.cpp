// The C functions that check results and measure speed.
#include "engine/Trials.h"

#include "api/Handles.h"
#include "engine/Measure.h"
#include "reference/Reference.h"

#include "llvm/ADT/STLExtras.h"

#include <algorithm>
#include <cmath>

using namespace opsmith;

static const Problem &staticProblemOf(const opsmith_spec *spec) {
  checkStatic(problemOf(spec).getSpec());
  return problemOf(spec);
}

opsmith_status opsmith_fill_random(const opsmith_spec *spec, size_t position,
                                   uint64_t seed, const DLTensor *tensor) {
  return guard([&] {
    const Problem &problem = staticProblemOf(spec);
    const std::vector<Argument> &inputs = problem.getSignature().inputs;
    if (position >= inputs.size())
      refuse("position is ", position, ", but the spec has ", inputs.size(),
             " inputs");
    reference::fillRandom(problem.getSpec(), inputs[position].label(),
                          viewOf(inputs[position], tensor), seed);
  });
}

opsmith_status opsmith_check(const opsmith_spec *spec,
                             const DLTensor *const *inputs,
                             const DLTensor *const *outputs,
                             opsmith_comparison *comparisons) {
  return guard([&] {
    const Problem &problem = staticProblemOf(spec);
    const Signature &signature = problem.getSignature();
    nonNull(inputs, "inputs");
    nonNull(outputs, "outputs");
    nonNull(comparisons, "comparisons");
    reference::Views read, written;
    for (auto [i, argument] : llvm::enumerate(signature.inputs))
      if (argument.position)
        read[argument.label()] = viewOf(argument, inputs[i]);
    for (auto [i, argument] : llvm::enumerate(signature.outputs))
      written[argument.label()] = viewOf(argument, outputs[i]);

    for (const reference::Verdict &verdict :
         reference::check(problem.getSpec(), read, written)) {
      auto output =
          std::ranges::find(signature.outputs, verdict.label, &Argument::label);
      opsmith_comparison &comparison =
          comparisons[output - signature.outputs.begin()];
      comparison = {verdict.passed, verdict.error, verdict.bound};
      concat(verdict.label, ": ", verdict.summary)
          .copy(comparison.summary, sizeof comparison.summary - 1);
    }
  });
}

opsmith_status opsmith_kernel_time(const opsmith_kernel *kernel,
                                   const DLTensor *const *inputs,
                                   const DLTensor *const *outputs,
                                   double seconds, double *median) {
  return produce(median, [&] {
    checkSeconds(seconds);
    const BoundKernel &bound = kernelOf(kernel);
    nonNull(inputs, "inputs");
    nonNull(outputs, "outputs");
    return timeKernel(bound, inputs, outputs, seconds);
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
    const Target &machine = findRunTarget(target);
    if (machine.isGpu)
      refuse("target is \"", machine.name,
             "\", but only a CPU's limits can be measured");
    auto [flops, bytes] = reference::countWork(known);
    double copy = measureCopy(bytes);
    if (flops == 0)
      return opsmith_floor{0, copy, copy};
    double peak = measurePeak(machine, *known.inputs.front().dtype);
    return opsmith_floor{peak, copy, std::max(copy, flops / peak)};
  });
}
