#include "engine/StoredKernel.h"

#include "runtime/process/BuildId.h"
#include "runtime/process/Environment.h"
#include "spec/Wording.h"

#include <atomic>

namespace opsmith {

static std::atomic<bool> isDiskWanted = true;

static bool usesDisk() { return isDiskWanted && !cacheFolder().empty(); }

DiskCache getDiskCache() { return {cacheFolder(), cacheLimitBytes()}; }

void useDiskCache(bool isUsed) { isDiskWanted = isUsed; }

StoredKernel::StoredKernel(const std::string &key,
                           const std::string &tunedSchedule, std::string label)
    : label(std::move(label)),
      diskKey(concat(getBuildId(), tunedSchedule.size(), ' ', tunedSchedule,
                     key)) {}

std::optional<KernelImage> StoredKernel::read() const {
  return usesDisk() ? getDiskCache().find(diskKey, label) : std::nullopt;
}

void StoredKernel::write(const KernelImage &image) const {
  if (usesDisk())
    getDiskCache().store(diskKey, image, label);
}

} // namespace opsmith
