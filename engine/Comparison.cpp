#include "engine/Comparison.h"

#include "engine/Checks.h"
#include "reference/Reference.h"

#include "llvm/ADT/STLExtras.h"

namespace opsmith {

reference::View viewOf(const Argument &argument, const DLTensor *tensor) {
  checkData(argument, checkInput(argument, tensor));
  return {reinterpret_cast<void *>(addressOf(*tensor)), argument.dtype,
          argument.staticShape(), stridesOf(*tensor)};
}

void fillRandom(const Problem &problem, size_t position, uint64_t seed,
                const DLTensor *tensor) {
  const std::vector<Argument> &inputs = problem.getSignature().inputs;
  if (position >= inputs.size())
    refuse("position is ", position, ", but the spec has ", inputs.size(),
           " inputs");
  reference::fillRandom(problem.getSpec(), inputs[position].label(),
                        viewOf(inputs[position], tensor), seed);
}

void compareWithReference(const Problem &problem, const DLTensor *const *inputs,
                          const DLTensor *const *outputs,
                          opsmith_comparison *comparisons) {
  const Signature &signature = problem.getSignature();
  reference::Views read, written;
  for (auto [i, input] : llvm::enumerate(signature.inputs))
    if (input.position)
      read[input.label()] = viewOf(input, inputs[i]);
  for (auto [i, output] : llvm::enumerate(signature.outputs))
    written[output.label()] = viewOf(output, outputs[i]);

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
}

} // namespace opsmith
