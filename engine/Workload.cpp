#include "engine/Workload.h"

#include "engine/Comparison.h"
#include "engine/Timing.h"

#include "llvm/ADT/STLExtras.h"

namespace opsmith {

/// Short, so that both sides of a round meet the same noise.
static constexpr double roundSeconds = 2e-3;

const DLTensor *Workload::allocate(const Argument &argument) {
  OwnedTensor &tensor = *memory.emplace_back(std::make_unique<OwnedTensor>(
      toDlpack(*argument.dtype), argument.staticShape(), argument.strides));
  if (argument.position)
    tensor.allocate(checkSize(argument, tensor.get()));
  return &tensor.get();
}

Workload::Workload(const Problem &example) {
  const Spec &spec = example.getSpec();
  reference::Views given;
  for (const Argument &input : example.getSignature().inputs) {
    std::string label = input.label();
    const DLTensor *tensor = allocate(input);
    if (input.position) {
      given[label] = viewOf(input, tensor);
      reference::fillRandom(spec, label, given[label], /*seed=*/0);
    }
    bool isConstant = spec.findInput(label)->constant;
    constants.push_back(isConstant ? tensor : nullptr);
    inputs.push_back(isConstant ? nullptr : tensor);
  }
  for (const Argument &output : example.getSignature().outputs) {
    outputs.push_back(allocate(output));
    results[output.label()] = viewOf(output, outputs.back());
  }
  check = reference::prepareCheck(spec, given);
}

bool Workload::isRight(const BoundKernel &kernel) const {
  // What the last kernel wrote would hide an element that this one leaves out.
  for (const auto &[label, view] : results)
    reference::forEachElement(view, [&](int64_t, void *element) {
      std::memset(element, 0xff, view.dtype->bytes);
    });
  kernel.call(inputs.data(), outputs.data());
  return llvm::all_of(check(results), std::mem_fn(&reference::Verdict::passed));
}

tune::Entrant Workload::enter(const std::shared_ptr<const Problem> &problem,
                              const Target &target) const {
  auto kernel = std::make_shared<const BoundKernel>(
      BoundKernel(problem, target), constants.data(), /*stream=*/nullptr);
  auto time = [this, kernel] {
    return timeKernel(*kernel, inputs.data(), outputs.data(), roundSeconds);
  };
  return {problem->getSpec().options.schedule, time,
          [this, kernel] { return isRight(*kernel); }};
}

} // namespace opsmith
