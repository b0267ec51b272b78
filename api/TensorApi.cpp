// The C functions for callers that have no array library.
#include "api/Handles.h"
#include "engine/HostTensors.h"

using namespace opsmith;

opsmith_status opsmith_tensor_allocate(const opsmith_tensor_info *info,
                                       DLManagedTensor **tensor) {
  return produce(tensor,
                 [&] { return allocateTensor(*nonNull(info, "info")); });
}

opsmith_status opsmith_tensor_copy(const DLTensor *from, const DLTensor *to) {
  return guard([&] { copyTensor(from, to); });
}
