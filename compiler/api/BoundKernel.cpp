#include "compiler/api/BoundKernel.h"

#include "compiler/api/GpuTensors.h"
#include "runtime/cuda/Device.h"

#include <algorithm>

namespace opsmith {

/// Each may hold packs of the bound inputs, so only a few are kept.
static constexpr size_t recentVariants = 4;

BoundKernel::BoundKernel(const std::shared_ptr<const Problem> &problem,
                         const Target &target)
    : problem(problem), target(target),
      bound(problem->getSignature().inputs.size()),
      usual(compileVariant(
          problem, target.usesDriver() ? cuda::currentDevice() : 0, nullptr)) {}

std::shared_ptr<const Variant>
BoundKernel::compileVariant(const std::shared_ptr<const Problem> &laidOut,
                            int device, const Variant *previous) const {
  return std::make_shared<Variant>(
      laidOut,
      laidOut->compile(target.usesDriver() ? findTargetOn(device, target)
                                           : target),
      device, bound, previous);
}

/// Packs alone would not do: the code for another layout packs otherwise. A
/// CPU's copy is dense unless the array has the spec's own layout.
static std::shared_ptr<const OwnedTensor> copyToBind(const Operand &operand,
                                                     const DLTensor &tensor,
                                                     std::optional<int> gpu,
                                                     void *stream) {
  if (!operand.position)
    return std::make_shared<OwnedTensor>(tensor.dtype, shapeOf(tensor),
                                         std::nullopt);
  checkData(operand, tensor, gpu.has_value());
  if (gpu)
    return copyToGpu(tensor, *gpu, stream);
  auto copy = std::make_shared<OwnedTensor>(
      tensor.dtype, shapeOf(tensor),
      hasLayout(tensor, operand.strides) ? operand.strides : std::nullopt);
  copy->allocate(checkSize(operand, copy->get()));
  copyElements(tensor, copy->get());
  return copy;
}

BoundKernel::BoundKernel(const BoundKernel &parent,
                         const DLTensor *const *inputs, void *stream)
    : problem(parent.problem), target(parent.target), bound(parent.bound) {
  const Signature &signature = problem->getSignature();
  Words extents(signature.openExtents);
  std::optional<int> gpu;
  if (target.usesDriver())
    gpu = findGpu(signature, {inputs, bound.size()}, {})
              .value_or(parent.usual->getDevice());
  TensorVector copies;
  for (size_t i = 0; i < bound.size(); ++i) {
    const Operand &operand = signature.inputs[i];
    if (inputs[i])
      bound[i] = copyToBind(
          operand, checkInput(operand, inputs[i], extents.data()), gpu, stream);
    copies.push_back(bound[i] ? &bound[i]->get() : nullptr);
  }
  usual = makeVariant(copies, {}, *parent.usual);
}

opsmith_input_use BoundKernel::getUse(size_t input) const {
  if (bound[input])
    return OPSMITH_INPUT_BOUND;
  const Operand &operand = problem->getSignature().inputs[input];
  auto isOpen = [](Extent extent) { return extent.kind == Extent::Kind::Open; };
  return operand.position || std::ranges::any_of(operand.extents, isOpen)
             ? OPSMITH_INPUT_REQUIRED
             : OPSMITH_INPUT_OPTIONAL;
}

BoundKernel::TensorVector
BoundKernel::gatherInputs(const DLTensor *const *given, Words &extents) const {
  const Signature &signature = problem->getSignature();
  extents.resize(signature.openExtents);
  TensorVector inputs(given, given + bound.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (bound[i]) {
      if (inputs[i])
        refuseArray(signature.inputs[i],
                    "is bound, so it cannot be passed too; bind it again to "
                    "change it");
      inputs[i] = &bound[i]->get();
    }
    if (inputs[i] || getUse(i) == OPSMITH_INPUT_REQUIRED)
      checkInput(signature.inputs[i], inputs[i], extents.data());
  }
  return inputs;
}

std::shared_ptr<const Variant>
BoundKernel::makeVariant(Tensors inputs, Tensors outputs,
                         const Variant &previous) const {
  if (previous.fits(inputs, outputs))
    return std::make_shared<Variant>(previous.getProblem(), previous.getCode(),
                                     previous.getDevice(), bound, &previous);
  Spec spec = problem->getSpec();
  auto follow = [&](const std::vector<Operand> &operands, Tensors tensors) {
    for (size_t i = 0; i < tensors.size(); ++i)
      if (tensors[i] && operands[i].position &&
          !hasLayout(*tensors[i], operands[i].strides))
        spec.setStrides(operands[i].label(), canonicalStrides(*tensors[i]));
  };
  follow(problem->getSignature().inputs, inputs);
  follow(problem->getSignature().outputs, outputs);
  const Signature &signature = problem->getSignature();
  spec.options.isUnaligned =
      target.isGpu && !areAlignedForGpu(signature, inputs, outputs);
  return compileVariant(
      std::make_shared<const Problem>(std::move(spec)),
      findGpu(signature, inputs, outputs).value_or(previous.getDevice()),
      &previous);
}

std::shared_ptr<const Variant> BoundKernel::findVariant(Tensors inputs,
                                                        Tensors outputs) const {
  ForkGuard guard;
  std::unique_lock lock(mutex);
  auto found = std::ranges::find_if(recent, [&](const auto &variant) {
    return variant->fits(inputs, outputs);
  });
  if (found != recent.end()) {
    std::rotate(recent.begin(), found, found + 1);
    return recent.front();
  }
  lock.unlock();
  std::shared_ptr<const Variant> variant = makeVariant(inputs, outputs, *usual);
  lock.lock();
  if (recent.size() >= recentVariants) {
    auto oldest = std::find_if_not(recent.rbegin(), recent.rend(),
                                   std::mem_fn(&Variant::wasCaptured));
    if (oldest != recent.rend())
      recent.erase(std::prev(oldest.base()));
  }
  recent.insert(recent.begin(), variant);
  return variant;
}

void BoundKernel::getOutputShapes(const DLTensor *const *inputs,
                                  int64_t *const *shapes) const {
  Words extents, storage;
  gatherInputs(inputs, extents);
  const int64_t *plan = usual->getPlan(extents, storage);
  for (const Operand &output : problem->getSignature().outputs)
    std::ranges::transform(output.extents, *shapes++, [&](Extent extent) {
      return valueOf(extent, plan);
    });
}

void BoundKernel::call(const DLTensor *const *given,
                       const DLTensor *const *results,
                       const GpuCall &call) const {
  const Signature &signature = problem->getSignature();
  Words extents, storage;
  TensorVector inputs = gatherInputs(given, extents);
  Tensors outputs(results, signature.outputs.size());
  const int64_t *plan = usual->getPlan(extents, storage);
  for (size_t i = 0; i < outputs.size(); ++i)
    checkOutput(signature.outputs[i], outputs[i], plan);
  checkMemory(signature, {given, inputs.size()}, outputs, target.usesDriver());
  if (target.usesDriver())
    checkNotMixed(signature, {given, inputs.size()}, outputs);

  if (usual->fits({given, inputs.size()}, outputs)) {
    usual->run(inputs, outputs, extents, plan, call);
    return;
  }
  std::shared_ptr<const Variant> variant = findVariant(inputs, outputs);
  variant->run(inputs, outputs, extents, variant->getPlan(extents, storage),
               call);
}

} // namespace opsmith
