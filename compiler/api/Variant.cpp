#include "compiler/api/Variant.h"

#include "compiler/api/GpuTensors.h"
#include "runtime/Launch.h"

namespace opsmith {

Variant::Variant(std::shared_ptr<const Problem> ownProblem,
                 KernelCache::Kernel ownCode, int device,
                 const BoundInputs &bound, const Variant *previous)
    : problem(std::move(ownProblem)), code(std::move(ownCode)), device(device),
      packs(code->info.packs.size()) {
  const Signature &signature = problem->getSignature();
  if (signature.openExtents == 0)
    makePlan({}, fixedPlan);
  if (code->gpu)
    gpu = GpuRunner::create(signature, *code, device);

  for (size_t pack = 0; pack < packs.size(); ++pack) {
    auto &[source, buffer] = packs[pack];
    for (size_t input = 0; input < bound.size(); ++input)
      if (signature.inputs[input].position == code->info.packs[pack].source)
        source = bound[input];
    if (previous && previous->code == code &&
        previous->packs[pack].source == source)
      buffer = previous->packs[pack].buffer;
    else if (source)
      buffer = gpu ? gpu->pack(pack, source->get())
                   : packInput(*code, pack, source->get().data);
  }
}

static bool allFit(const std::vector<Operand> &operands, Tensors tensors) {
  for (size_t i = 0; i < tensors.size(); ++i)
    if (tensors[i] && operands[i].position &&
        !hasLayout(*tensors[i], operands[i].strides))
      return false;
  return true;
}

bool Variant::fits(Tensors inputs, Tensors outputs) const {
  const Signature &signature = problem->getSignature();
  if (gpu && (findGpu(signature, inputs, outputs).value_or(device) != device ||
              !(problem->getSpec().options.isUnaligned ||
                areAlignedForGpu(signature, inputs, outputs))))
    return false;
  return allFit(signature.inputs, inputs) && allFit(signature.outputs, outputs);
}

void Variant::makePlan(const Words &extents, Words &plan) const {
  plan.resize(planWords(code->info));
  if (int64_t broken = code->shapes(extents.data(), plan.data()))
    throw Refusal(
        problem->getSignature().describeBrokenRule(broken - 1, plan.data()));
}

const int64_t *Variant::getPlan(const Words &extents, Words &storage) const {
  if (extents.empty())
    return fixedPlan.data();
  makePlan(extents, storage);
  return storage.data();
}

void Variant::run(Tensors inputs, Tensors outputs, const Words &extents,
                  const int64_t *plan, const GpuCall &call) const {
  const Signature &signature = problem->getSignature();
  const KernelInfo &info = code->info;
  Words args(addressWords(info));
  args.append(extents);
  auto place = [&](const std::vector<Operand> &operands, Tensors tensors) {
    for (size_t i = 0; i < tensors.size(); ++i)
      if (operands[i].position && *operands[i].position < info.buffers)
        args[*operands[i].position] = addressOf(*tensors[i]);
  };
  place(signature.inputs, inputs);
  place(signature.outputs, outputs);
  for (size_t pack = 0; pack < packs.size(); ++pack)
    args[info.buffers + pack] =
        reinterpret_cast<int64_t>(packs[pack].buffer.data());

  if (gpu ? gpu->launch(inputs, outputs, args, plan, call)
          : launch(*code, args, plan))
    return;
  const DLTensor &indices = *inputs[signature.indexCheck.value().input];
  throw Refusal(signature.describeBadIndex(
      reinterpret_cast<const void *>(addressOf(indices)), stridesOf(indices),
      extents.data(), plan));
}

} // namespace opsmith
