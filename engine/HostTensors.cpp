#include "engine/HostTensors.h"

#include "engine/Checks.h"

namespace opsmith {

static const DType &checkKnownDType(const TensorName &name, DLDataType dtype) {
  const DType *known = fromDlpack(dtype);
  if (!known)
    refuseArray(name, "has a dtype that specs have no name for");
  return *known;
}

DLManagedTensor *allocateTensor(const opsmith_tensor_info &info) {
  TensorName name{info.name ? info.name : "the tensor"};
  checkKnownDType(name, info.dtype);
  DLTensor wanted{.device = {kDLCPU, 0},
                  .ndim = info.rank,
                  .dtype = info.dtype,
                  .shape = const_cast<int64_t *>(info.shape),
                  .strides = const_cast<int64_t *>(info.strides)};
  Footprint footprint = checkSize(name, checkPresent(name, &wanted));

  auto owned = std::make_unique<OwnedTensor>(
      wanted.dtype, shapeOf(wanted),
      wanted.strides ? std::optional(stridesOf(wanted)) : std::nullopt);
  owned->allocate(footprint);
  auto deleter = [](DLManagedTensor *self) {
    delete static_cast<OwnedTensor *>(self->manager_ctx);
    delete self;
  };
  return new DLManagedTensor{owned->get(), owned.release(), deleter};
}

void copyTensor(const DLTensor *from, const DLTensor *to) {
  auto describe = [](const TensorName &name, const DLTensor *tensor) {
    const DType &dtype =
        checkKnownDType(name, checkPresent(name, tensor).dtype);
    checkData(name, *tensor);
    return concat(dtype.name, " ", formatList(shapeOf(*tensor)));
  };
  std::string source = describe({"the source"}, from);
  std::string destination = describe({"the destination"}, to);
  if (source != destination)
    refuse("cannot copy ", source, " to ", destination,
           ": the dtypes and shapes must be equal");
  copyElements(*from, *to);
}

} // namespace opsmith
