#include "engine/Variant.h"

#include "engine/GpuTensors.h"
#include "runtime/launch/Launch.h"

#include "llvm/ADT/STLExtras.h"

#include <cstring>

namespace opsmith {

Variant::Variant(std::shared_ptr<const Problem> ownProblem,
                 KernelCache::Kernel ownCode, int device,
                 const BoundInputs &bound,
                 std::span<const std::shared_ptr<const Variant>> relatives)
    : problem(std::move(ownProblem)), code(std::move(ownCode)), device(device),
      packs(code->info.packs.size()) {
  const Signature &signature = problem->getSignature();
  if (signature.openExtents + signature.gaps == 0)
    planFor({}, fixedPlan);
  if (code->gpu)
    gpu = GpuRunner::create(signature, *code, device);

  for (size_t pack = 0; pack < packs.size(); ++pack) {
    for (size_t input = 0; input < bound.size(); ++input)
      if (signature.inputs[input].position == code->info.packs[pack].source)
        packs[pack].source = bound[input];
    if (packs[pack].source)
      packs[pack].buffer = makePack(pack, relatives);
  }
}

Buffer Variant::makePack(
    size_t pack,
    std::span<const std::shared_ptr<const Variant>> relatives) const {
  const std::shared_ptr<const OwnedTensor> &source = packs[pack].source;
  for (const auto &other : relatives)
    if (other->code == code && other->packs[pack].source == source)
      return other->packs[pack].buffer;
  if (gpu)
    return gpu->pack(pack, source->get());

  // Code for other extents or another layout often wants the same order.
  Buffer made = packInput(*code, pack, source->get().data);
  int64_t bytes = code->info.packs[pack].bytes;
  for (const auto &other : relatives)
    for (auto [info, theirs] : llvm::zip(other->code->info.packs, other->packs))
      if (theirs.source == source && info.bytes == bytes &&
          std::memcmp(theirs.buffer.data(), made.data(), bytes) == 0)
        return theirs.buffer;
  return made;
}

bool Variant::takesShapes(Tensors inputs) const {
  const std::vector<Argument> &arguments = problem->getSignature().inputs;
  for (size_t i = 0; i < inputs.size(); ++i)
    if (inputs[i] && !hasFixedExtents(arguments[i], *inputs[i]))
      return false;
  return true;
}

int64_t Variant::distanceTo(Tensors inputs) const {
  int64_t distance = 1;
  for (auto [spec, tensor] : llvm::zip(problem->getSpec().inputs, inputs))
    for (auto [axis, typical] : llvm::enumerate(spec.typical)) {
      if (spec.shape[axis] != openExtent)
        continue;
      int64_t planned = roundTypical(typical);
      int64_t given = std::max<int64_t>(tensor->shape[axis], 1);
      distance = std::max({distance, planned / given, given / planned});
    }
  return distance;
}

static bool allFit(const std::vector<Argument> &arguments, Tensors tensors,
                   Purpose purpose, Gaps gaps) {
  for (size_t i = 0; i < tensors.size(); ++i)
    if (tensors[i] && !isLaidOutAs(arguments[i], *tensors[i], purpose, gaps))
      return false;
  return true;
}

bool Variant::fits(Tensors inputs, Tensors outputs, Gaps gaps) const {
  const Signature &signature = problem->getSignature();
  if (gpu && (findGpu(signature, inputs, outputs).value_or(device) != device ||
              !(problem->getSpec().options.isUnaligned ||
                areAlignedForGpu(signature, inputs, outputs))))
    return false;
  return allFit(signature.inputs, inputs, Purpose::Input, gaps) &&
         allFit(signature.outputs, outputs, Purpose::Output, gaps);
}

Words Variant::openValuesOf(Tensors inputs) const {
  const Signature &signature = problem->getSignature();
  Words open(signature.openExtents + signature.gaps);
  if (!isOpen())
    return open;
  for (auto [input, tensor] : llvm::zip(signature.inputs, inputs))
    for (auto [axis, extent] : llvm::enumerate(input.extents))
      if (extent.kind == Extent::Kind::Open)
        open[extent.value] = tensor->shape[axis];
  return open;
}

const int64_t *Variant::planFor(const Words &open, Words &storage) const {
  if (!fixedPlan.empty())
    return fixedPlan.data();
  storage.resize(planWords(code->info));
  if (int64_t broken = code->shapes(open.data(), storage.data()))
    throw Refusal(
        problem->getSignature().describeBrokenRule(broken - 1, storage.data()));
  return storage.data();
}

const int64_t *Variant::getPlan(Tensors inputs, Words &storage) const {
  return fixedPlan.empty() ? planFor(openValuesOf(inputs), storage)
                           : fixedPlan.data();
}

void Variant::run(Tensors inputs, Tensors outputs, const GpuCall &call) const {
  const Signature &signature = problem->getSignature();
  const KernelInfo &info = code->info;
  Words args(addressWords(info)), open = openValuesOf(inputs), storage;
  forEachWithData(signature, inputs, outputs,
                  [&](const Argument &argument, const DLTensor &tensor, bool) {
                    if (*argument.position < info.buffers)
                      args[*argument.position] = addressOf(tensor);
                    if (!argument.nesting.gaps.empty())
                      llvm::copy(*findGaps(tensor, argument.nesting),
                                 open.begin() + argument.firstGap);
                  });
  for (size_t pack = 0; pack < packs.size(); ++pack)
    args[info.buffers + pack] =
        reinterpret_cast<int64_t>(packs[pack].buffer.data());
  args.append(open);
  const int64_t *plan = planFor(open, storage);

  if (gpu ? gpu->launch(inputs, outputs, args, plan, call)
          : code->use([&](const KernelCode &best) {
              return launch(best, args, plan);
            }))
    return;
  const DLTensor &indices = *inputs[signature.indexCheck.value().input];
  throw Refusal(signature.describeBadIndex(
      reinterpret_cast<const void *>(addressOf(indices)), stridesOf(indices),
      open.data(), plan));
}

} // namespace opsmith
