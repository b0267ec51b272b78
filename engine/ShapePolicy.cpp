#include "engine/ShapePolicy.h"

#include "llvm/ADT/STLExtras.h"

namespace opsmith {

/// Enough for training, its last batch, and evaluation.
static constexpr size_t earliestShapes = 3;
/// Code is planned again for extents this many times larger or smaller, until
/// there are so many kernels with open extents.
static constexpr int64_t farRatio = 8, mostWidened = 6;
/// A shape is hot if it has this many calls before so many others have come.
static constexpr size_t hotCalls = 64, coldShapes = 32;
/// The rest lose little, and a server's compiles come to an end.
static constexpr size_t mostHotShapes = 32;

static Words shapesOf(const Spec &spec) {
  Words shapes;
  for (const InputSpec &input : spec.inputs)
    llvm::append_range(shapes, input.shape);
  return shapes;
}

ShapePolicy::ShapePolicy(const Spec &first)
    // A schedule suits only its own extents, and a cap on memory counts no
    // buffer whose size is open.
    : mayWiden(!isDeterministic() && first.options.schedule.empty() &&
               !first.options.workspaceBytes),
      earliest{shapesOf(first)}, hasChanged(earliest.front().size()) {}

bool ShapePolicy::wantsNearer(const Variant &variant, Tensors inputs) const {
  return mayWiden && timesWidened < mostWidened &&
         variant.distanceTo(inputs) >= farRatio;
}

void ShapePolicy::widen(Spec &spec) {
  Shapes shapes = shapesOf(spec);
  if (!mayWiden || llvm::is_contained(earliest, shapes))
    return;
  for (auto [i, extent] : llvm::enumerate(shapes))
    if (extent != earliest.front()[i])
      hasChanged[i] = true;
  if (earliest.size() < earliestShapes) {
    earliest.push_back(std::move(shapes));
    return;
  }
  ++timesWidened;
  auto changed = hasChanged.begin();
  for (InputSpec &input : spec.inputs) {
    Integers seen = input.shape;
    for (int64_t &extent : input.shape)
      if (*changed++)
        extent = openExtent;
    input.typical = seen == input.shape ? Integers() : seen;
  }
}

std::shared_ptr<ShapePolicy::Order> ShapePolicy::countCall(Tensors inputs) {
  if (!mayWiden)
    return nullptr;
  Shapes shapes;
  for (const DLTensor *input : inputs)
    llvm::append_range(shapes, shapeOf(*input));

  if (auto use = std::ranges::find(hot, shapes, &Use::shapes);
      use != hot.end()) {
    if (use->order && use->order->isReady)
      return std::exchange(use->order, nullptr);
    // It is placed again at each doubling, in case of a failure or a fork.
    return std::has_single_bit(++use->calls) ? use->order : nullptr;
  }
  if (hot.size() == mostHotShapes)
    return nullptr;

  auto use = std::ranges::find(cold, shapes, &Use::shapes);
  if (use == cold.end()) {
    if (cold.size() == coldShapes)
      cold.clear();
    use = cold.insert(cold.end(), {shapes});
  }
  if (++use->calls < hotCalls)
    return nullptr;
  hot.push_back({shapes, hotCalls, std::make_shared<Order>()});
  cold.erase(use);
  return hot.back().order;
}

} // namespace opsmith
