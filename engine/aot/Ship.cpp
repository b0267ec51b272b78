#include "engine/aot/Ship.h"

#include "engine/aot/Object.h"
#include "spec/Wording.h"

namespace opsmith::aot {

static const Target &findShippedTarget(const char *name) {
  if (std::string_view(name) == "cuda" || findTarget(name).isGpu)
    refuse("target is \"", name,
           "\", but code ahead of time is for CPUs; a GPU has the stages ptx "
           "and cubin");
  return findTarget(name);
}

std::string ship(std::span<const Problem *const> problems,
                 const char *targetName, std::string_view stage,
                 const PassObserver &afterPass) {
  if (!llvm::is_contained(shippedStages, stage))
    refuse("the stage is \"", excerpt(stage),
           "\", but ahead of time it must be obj, lib or header");
  if (problems.empty())
    refuse("the list of specs is empty");
  const Target &target = findShippedTarget(targetName);
  std::vector<Interface> kernels = makeInterfaces(problems);
  if (stage == "header")
    return writeHeader(kernels, target);
  std::string object = makeObject(kernels, target, afterPass);
  return stage == "lib" ? linkLibrary(object, target) : object;
}

} // namespace opsmith::aot
