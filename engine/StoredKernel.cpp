#include "engine/StoredKernel.h"

#include "engine/Caches.h"
#include "runtime/process/BuildId.h"
#include "spec/Wording.h"

namespace opsmith {

StoredKernel::StoredKernel(const std::string &key,
                           const std::string &tunedSchedule, std::string label)
    : label(std::move(label)),
      diskKey(concat(getBuildId(), tunedSchedule.size(), ' ', tunedSchedule,
                     key)) {}

std::optional<KernelImage> StoredKernel::read() const {
  return usesDiskCache() ? getDiskCache().find(diskKey, label) : std::nullopt;
}

void StoredKernel::write(const KernelImage &image) const {
  if (usesDiskCache())
    getDiskCache().store(diskKey, image, label);
}

} // namespace opsmith
