#include "engine/BoundKernel.h"

#include "engine/Caches.h"
#include "engine/GpuTensors.h"

#include <algorithm>

namespace opsmith {
namespace {

/// What the shapes of a call's inputs imply. Making one checks the shape rules,
/// and compiles nothing.
class CallShapes {
public:
  CallShapes(const Variants &variants, Tensors inputs)
      : variant(variants.findByShapes(inputs)) {
    try {
      if (variant) {
        plan = variant->getPlan(inputs, storage);
        return;
      }
    } catch (const Refusal &) {
      // It would speak of a -1 that the caller never wrote.
      if (!variants.takesAnyShape())
        throw;
    }
    exact = std::make_unique<Problem>(variants.specFor(inputs));
  }

  const Signature &getSignature() const {
    return (exact ? *exact : *variant->getProblem()).getSignature();
  }
  /// Holds the outputs' extents that the signature does not.
  const int64_t *getPlan() const { return plan; }

private:
  Variants::Pointer variant;
  std::unique_ptr<const Problem> exact;
  Words storage;
  const int64_t *plan = nullptr;
};

} // namespace

/// Packs alone would not do: the code for another layout may pack otherwise. A
/// CPU's copy is dense unless the array has the spec's own layout.
static std::shared_ptr<const OwnedTensor> copyInput(const Argument &input,
                                                    const DLTensor &tensor,
                                                    std::optional<int> gpu,
                                                    void *stream) {
  if (!input.position)
    return std::make_shared<OwnedTensor>(tensor.dtype, shapeOf(tensor),
                                         std::nullopt);
  checkData(input, tensor, gpu.has_value());
  if (gpu)
    return copyToGpu(tensor, *gpu, stream);
  bool isAsStated = input.strides && hasLayout(tensor, input.strides);
  auto copy = std::make_shared<OwnedTensor>(
      tensor.dtype, shapeOf(tensor),
      isAsStated ? *input.strides
                 : denseStrides(shapeOf(tensor), input.nesting));
  copy->allocate(checkSize(input, copy->get()));
  copyElements(tensor, copy->get());
  return copy;
}

BoundInputs BoundKernel::copyToBind(const DLTensor *const *inputs,
                                    void *stream) const {
  const Signature &signature = getSignature();
  BoundInputs bound = variants.getBound();
  std::optional<int> gpu;
  if (getTarget().usesDriver())
    gpu = findGpu(signature, {inputs, bound.size()}, {})
              .value_or(variants.getUsual().getDevice());
  for (size_t i = 0; i < bound.size(); ++i)
    if (const Argument &input = signature.inputs[i]; inputs[i])
      bound[i] = copyInput(input, checkInput(input, inputs[i]), gpu, stream);
  return bound;
}

const DLTensor *BoundKernel::findBound(size_t position) const {
  const BoundInputs &bound = variants.getBound();
  return position < bound.size() && bound[position] ? &bound[position]->get()
                                                    : nullptr;
}

opsmith_input_use BoundKernel::getUse(size_t position) const {
  if (findBound(position))
    return OPSMITH_INPUT_BOUND;
  const Argument &input = getSignature().inputs[position];
  auto isOpen = [](Extent extent) { return extent.kind == Extent::Kind::Open; };
  return input.position || variants.takesAnyShape() ||
                 std::ranges::any_of(input.extents, isOpen)
             ? OPSMITH_INPUT_REQUIRED
             : OPSMITH_INPUT_OPTIONAL;
}

BoundKernel::TensorVector
BoundKernel::gatherInputs(const DLTensor *const *given) const {
  const Spec &spec = variants.getProblem().getSpec();
  const std::vector<Argument> &expected = getSignature().inputs;
  TensorVector inputs(given, given + expected.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Argument &input = expected[i];
    if (const DLTensor *copy = findBound(i)) {
      if (std::exchange(inputs[i], copy))
        refuseArray(input, "is bound, so it cannot be passed too; bind it "
                           "again to change it");
    } else if (variants.takesAnyShape() && !spec.isWeights(input)) {
      checkInputOfAnyShape(input, inputs[i]);
    } else if (inputs[i] || getUse(i) == OPSMITH_INPUT_REQUIRED) {
      checkInput(input, inputs[i]);
    }
  }
  return inputs;
}

void BoundKernel::getOutputShapes(const DLTensor *const *inputs,
                                  int64_t *const *shapes) const {
  CallShapes implied(variants, gatherInputs(inputs));
  for (const Argument &output : implied.getSignature().outputs) {
    if (!*shapes && !output.extents.empty())
      refuseArray(output, "has no room for its shape: its pointer is NULL");
    std::ranges::transform(output.extents, *shapes++, [&](Extent extent) {
      return extent.resolve(implied.getPlan());
    });
  }
}

void BoundKernel::call(const DLTensor *const *given,
                       const DLTensor *const *results,
                       const GpuCall &call) const {
  TensorVector inputs = gatherInputs(given);
  CallShapes implied(variants, inputs);
  const Signature &signature = implied.getSignature();
  Tensors passed(given, inputs.size());
  Tensors outputs(results, signature.outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i)
    checkOutput(signature.outputs[i], outputs[i], implied.getPlan());
  checkMemory(signature, passed, outputs, getTarget().usesDriver());
  if (getTarget().usesDriver())
    checkNotMixed(signature, passed, outputs);

  Variants::Pointer variant = variants.find(inputs, outputs);
  if (variants.takesAnyShape() && variant->markUsed())
    getKernelCache().countHit();
  variant->run(inputs, outputs, call);
}

std::string BoundKernel::simulate(const DLTensor *const *inputs,
                                  const DLTensor *const *outputs) const {
  if (!getTarget().isSimulated)
    refuse("target is \"", getTarget().name,
           "\", but only the simulator counts, as in \"sim:sm_80\"");
  std::string stats;
  call(inputs, outputs, {.stats = &stats});
  return stats;
}

} // namespace opsmith
