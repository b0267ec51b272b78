#include "tools/opsmith/Tensor.h"

#include <array>

namespace opsmith::command {

Tensor allocate(const opsmith_tensor_info &info) {
  auto *managed = resultOf<DLManagedTensor *>(opsmith_tensor_allocate, &info);
  return {std::shared_ptr<DLManagedTensor>(managed, managed->deleter),
          &managed->dl_tensor};
}

Tensor allocateDense(DLDataType dtype, const Shape &shape) {
  return allocate({.dtype = dtype,
                   .rank = static_cast<int32_t>(shape.size()),
                   .shape = shape.data()});
}

void poison(const DLTensor &tensor) {
  std::array<int64_t, 2> element{-1, -1};
  Shape zeros(tensor.ndim);
  DLTensor broadcast = tensor;
  broadcast.data = element.data();
  broadcast.strides = zeros.data();
  throwOnError(opsmith_tensor_copy(&broadcast, &tensor));
}

Shape shapeOf(const opsmith_tensor_info &info) {
  return {info.shape, info.shape + info.rank};
}

std::string join(std::span<const int64_t> extents) {
  std::string text;
  for (int64_t extent : extents)
    text += (text.empty() ? "" : ", ") + std::to_string(extent);
  return text;
}

} // namespace opsmith::command
