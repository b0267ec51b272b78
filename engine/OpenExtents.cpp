#include "engine/OpenExtents.h"

#include "engine/Checks.h"

#include <algorithm>

namespace opsmith {

void checkStatic(const Spec &spec) {
  for (const InputSpec &input : spec.inputs)
    if (std::ranges::count(input.shape, openExtent) != 0)
      refuseArray(input, "has the shape ", formatList(input.shape),
                  ", but its -1 extents must be filled in first");
}

Spec withShapesOf(Spec spec, const DLTensor *const *inputs) {
  for (size_t i = 0; i < spec.inputs.size(); ++i) {
    if (!inputs[i])
      continue;
    auto shape = shapeOf(checkPresent(spec.inputs[i], inputs[i]));
    spec.setShape(spec.inputs[i].label(), {shape.begin(), shape.end()});
  }
  return spec;
}

Spec withShapesOf(Spec spec, const Spec &example) {
  for (const InputSpec &input : example.inputs)
    spec.setShape(input.label(), input.shape);
  return spec;
}

} // namespace opsmith
