#include "engine/Variants.h"

#include "engine/GpuTensors.h"
#include "runtime/gpu/cuda/Device.h"
#include "runtime/process/Background.h"
#include "runtime/process/ForkGuard.h"
#include "runtime/process/Log.h"

#include "llvm/ADT/STLExtras.h"

namespace opsmith {

/// Each keeps its code from being evicted, and may hold packs of its own.
static constexpr size_t mostLayouts = 4, mostLayoutsAndShapes = 48;

Variants::Variants(std::shared_ptr<const Problem> ownProblem,
                   const Target &target, KernelOptions options)
    : problem(std::move(ownProblem)), target(target), options(options),
      bound(problem->getSignature().inputs.size()), policy(problem->getSpec()) {
  int device = target.usesDriver() ? cuda::currentDevice() : 0;
  usual = std::make_shared<Variant>(
      problem, problem->compile(targetOn(device), options.tiers), device,
      bound);
}

Variants::Variants(const Variants &parent, BoundInputs ownBound)
    : problem(parent.problem), target(parent.target), options(parent.options),
      bound(std::move(ownBound)), policy(problem->getSpec()) {
  auto copies = llvm::map_to_vector(
      bound, [](const auto &copy) { return copy ? &copy->get() : nullptr; });
  std::shared_ptr<const Problem> laidOut = parent.usual->getProblem();
  KernelCache::Kernel code = parent.usual->getCode();
  int device = findGpu(problem->getSignature(), copies, {})
                   .value_or(parent.usual->getDevice());
  if (!parent.usual->fits(copies, {}, Gaps::MayBeZero)) {
    laidOut = std::make_shared<Problem>(layOut(problem->getSpec(), copies, {}));
    code = laidOut->compile(targetOn(device), options.tiers);
  }
  usual = std::make_shared<Variant>(laidOut, code, device, bound,
                                    std::span(&parent.usual, 1));
}

const Target &Variants::targetOn(int device) const {
  return target.usesDriver() ? findTargetOn(device, target) : target;
}

Spec Variants::specFor(Tensors inputs) const {
  Spec spec = problem->getSpec();
  if (!takesAnyShape())
    return spec;
  for (auto [input, tensor] : llvm::zip(spec.inputs, inputs)) {
    input.shape.assign(tensor->shape, tensor->shape + tensor->ndim);
    input.typical.clear();
  }
  // They were meant for other extents.
  for (OutputSpec &output : spec.outputs)
    output.strides.reset();
  return spec;
}

Spec Variants::layOut(Spec spec, Tensors inputs, Tensors outputs) const {
  // Not that of `usual`, whose layouts may already differ from those in `spec`.
  const Signature &signature = problem->getSignature();
  bool isOpen = llvm::any_of(spec.inputs, [](const InputSpec &input) {
    return llvm::is_contained(input.shape, openExtent);
  });
  auto follow = [&](auto &stated, const Argument &argument,
                    const DLTensor *tensor, const Integers &shape,
                    Purpose purpose) {
    if (!tensor || !argument.position ||
        (!takesAnyShape() &&
         isLaidOutAs(argument, *tensor, purpose, Gaps::AreNeeded)))
      return;
    std::optional<Nesting> nesting = findNesting(*tensor, shape, purpose);
    stated.nesting = nesting.value_or(Nesting());
    stated.strides = nesting ? std::nullopt : canonicalStrides(*tensor);
  };
  for (auto [input, argument, tensor] :
       llvm::zip(spec.inputs, signature.inputs, inputs))
    follow(input, argument, tensor, input.shape, Purpose::Input);
  for (auto [output, argument, tensor] :
       llvm::zip(spec.outputs, signature.outputs, outputs))
    follow(output, argument, tensor,
           Integers(tensor->ndim, isOpen ? openExtent : 0), Purpose::Output);
  spec.options.isUnaligned =
      target.isGpu && !areAlignedForGpu(signature, inputs, outputs);
  return spec;
}

/// It owns nothing, since counting references would make threads contend.
static Variants::Pointer borrow(const Variant &variant) {
  return {Variants::Pointer(), &variant};
}

Variants::Pointer Variants::findByShapes(Tensors inputs) const {
  if (!takesAnyShape() || usual->takesShapes(inputs))
    return borrow(*usual);
  ForkGuard guard;
  std::scoped_lock lock(mutex);
  for (const Pointer &variant : others)
    if (variant->takesShapes(inputs))
      return variant;
  return nullptr;
}

bool Variants::isUsualBest(Tensors inputs, Tensors outputs) const {
  // Where shapes may change, open extents can give way to a shape's own code.
  if (takesAnyShape() && (usual->isOpen() || !usual->takesShapes(inputs)))
    return false;
  return usual->fits(inputs, outputs, Gaps::MayBeZero);
}

Variants::Pointer Variants::findExisting(Tensors inputs,
                                         Tensors outputs) const {
  std::scoped_lock lock(mutex);
  auto best = others.end();
  int64_t nearest = INT64_MAX;
  for (auto each = others.begin(); each != others.end() && nearest; ++each) {
    const Variant &variant = **each;
    if (!variant.takesShapes(inputs) ||
        !variant.fits(inputs, outputs, Gaps::AreNeeded))
      continue;
    int64_t distance =
        takesAnyShape() && variant.isOpen() ? variant.distanceTo(inputs) : 0;
    if (distance < nearest)
      std::tie(best, nearest) = std::pair(each, distance);
  }
  if (best == others.end()) {
    bool fits = usual->takesShapes(inputs) &&
                usual->fits(inputs, outputs, Gaps::MayBeZero);
    return fits ? usual : nullptr;
  }
  if (nearest > 0 && policy.wantsNearer(**best, inputs))
    return nullptr;
  std::rotate(others.begin(), best, best + 1);
  return others.front();
}

Variants::Pointer Variants::add(std::shared_ptr<const Problem> laidOut,
                                KernelCache::Kernel code, int device) const {
  std::unique_lock lock(mutex);
  std::vector<Pointer> relatives = others;
  lock.unlock();
  relatives.push_back(usual);
  auto variant = std::make_shared<const Variant>(
      std::move(laidOut), std::move(code), device, bound, relatives);
  lock.lock();
  if (others.size() >= (takesAnyShape() ? mostLayoutsAndShapes : mostLayouts)) {
    auto oldest = std::find_if_not(others.rbegin(), others.rend(),
                                   std::mem_fn(&Variant::wasCaptured));
    if (oldest != others.rend())
      others.erase(std::prev(oldest.base()));
  }
  others.insert(others.begin(), variant);
  return variant;
}

/// Packing is left to a later call, since it uses the caller's threads or GPU.
void Variants::placeOrder(const std::shared_ptr<ShapePolicy::Order> &order,
                          Spec spec, int device) const {
  std::string label = labelOf(spec, target);
  auto fill = [order, device, spec = std::move(spec),
               &machine = targetOn(device)] {
    if (order->isReady)
      return;
    order->problem = std::make_shared<Problem>(spec);
    order->code = order->problem->compile(machine, Tiers::LlvmOnly);
    order->device = device;
    order->isReady = true;
  };
  tryOrLog("compile_failed", label, [&] {
    runInBackground([fill, label] { tryOrLog("compile_failed", label, fill); });
  });
}

Variants::Pointer Variants::compileMissing(Tensors inputs,
                                           Tensors outputs) const {
  std::scoped_lock oneMissAtATime(missMutex);
  if (Pointer justAdded = findExisting(inputs, outputs))
    return justAdded;

  Spec spec = specFor(inputs);
  if (takesAnyShape()) {
    std::scoped_lock lock(mutex);
    policy.widen(spec);
  }
  auto laidOut =
      std::make_shared<const Problem>(layOut(std::move(spec), inputs, outputs));
  int device = findGpu(problem->getSignature(), inputs, outputs)
                   .value_or(usual->getDevice());
  return add(laidOut, laidOut->compile(targetOn(device), options.tiers),
             device);
}

void Variants::specialiseIfHot(Tensors inputs, Tensors outputs,
                               int device) const {
  std::unique_lock lock(mutex);
  std::shared_ptr<ShapePolicy::Order> order = policy.countCall(inputs);
  lock.unlock();
  if (!order)
    return;
  if (order->isReady)
    add(order->problem, order->code, order->device);
  else
    placeOrder(order, layOut(specFor(inputs), inputs, outputs), device);
}

Variants::Pointer Variants::find(Tensors inputs, Tensors outputs) const {
  // Most calls end here, and take no lock.
  if (isUsualBest(inputs, outputs))
    return borrow(*usual);

  ForkGuard guard;
  Pointer variant = findExisting(inputs, outputs);
  if (!variant)
    return compileMissing(inputs, outputs);
  if (takesAnyShape() && variant->isOpen())
    specialiseIfHot(inputs, outputs, variant->getDevice());
  return variant;
}

} // namespace opsmith
