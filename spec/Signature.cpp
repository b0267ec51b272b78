#include "spec/Signature.h"

#include "spec/Wording.h"

#include <algorithm>

namespace opsmith {

Integers Argument::staticShape() const {
  Integers result(extents.size());
  std::ranges::transform(extents, result.begin(), [](Extent extent) {
    return extent.kind == Extent::Kind::Constant ? extent.value : openExtent;
  });
  return result;
}

Integers Argument::shape(const int64_t *values) const {
  Integers result(extents.size());
  std::ranges::transform(extents, result.begin(),
                         [&](Extent extent) { return extent.resolve(values); });
  return result;
}

std::string Signature::describeBrokenRule(int64_t rule,
                                          const int64_t *values) const {
  std::string message = rules.at(rule);
  for (size_t at = 0; (at = message.find("{}", at)) != std::string::npos;)
    message.replace(at, 2, std::to_string(*values++));
  return message;
}

std::string Signature::describeBadIndex(const void *indices,
                                        const Integers &strides,
                                        const int64_t *extents,
                                        const int64_t *plan) const {
  const IndexCheck &check = indexCheck.value();
  const Argument &argument = inputs[check.input];
  Integers shape = argument.shape(extents);
  Integers dense = denseStrides(shape);
  int64_t planeSize = check.planeSize.resolve(plan);
  std::string rule = concat("an index must be at least 0 and below ", planeSize,
                            ", the size of an unpooled (batch, channel) plane");

  Integers position(shape.size());
  for (int64_t flat = 0; flat < shape[0] * dense[0]; ++flat) {
    int64_t offset = 0;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      position[axis] = flat / dense[axis] % shape[axis];
      offset += position[axis] * strides[axis];
    }
    int64_t value = argument.dtype->bytes == 4
                        ? static_cast<const int32_t *>(indices)[offset]
                        : static_cast<const int64_t *>(indices)[offset];
    if (value < 0 || value >= planeSize)
      return concat(argument.label(), formatList(position), " is ", value,
                    ", but ", rule);
  }
  return concat(argument.label(), " changed during the call; ", rule);
}

} // namespace opsmith
