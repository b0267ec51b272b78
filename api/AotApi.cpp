// The C function that ships kernels ahead of time.
#include "api/Handles.h"
#include "engine/aot/Object.h"

using namespace opsmith;

static const Target &findShippedTarget(const char *name) {
  if (std::string_view(name) == "cuda" || findTarget(name).isGpu)
    refuse("target is \"", name,
           "\", but code ahead of time is for CPUs; a GPU has the stages ptx "
           "and cubin");
  return findTarget(name);
}

static std::string ship(std::span<const Problem *const> problems,
                        const char *targetName, std::string_view stage,
                        const PassObserver &afterPass) {
  if (!llvm::is_contained(shippedStages, stage))
    refuse("the stage is \"", excerpt(stage),
           "\", but ahead of time it must be obj, lib or header");
  if (problems.empty())
    refuse("the list of specs is empty");
  const Target &target = findShippedTarget(nonNull(targetName, "target"));
  std::vector<aot::Interface> kernels = aot::makeInterfaces(problems);
  if (stage == "header")
    return aot::writeHeader(kernels, target);
  std::string object = aot::makeObject(kernels, target, afterPass);
  return stage == "lib" ? aot::linkLibrary(object, target) : object;
}

opsmith_status opsmith_emit_ahead_of_time(const opsmith_spec *const *specs,
                                          size_t count, const char *target,
                                          const char *stage,
                                          opsmith_pass_observer observer,
                                          void *context, opsmith_text *result) {
  return produce(result, [&] {
    std::vector<const Problem *> problems(count);
    for (size_t i = 0; i < count; ++i)
      problems[i] = &problemOf(nonNull(specs, "specs")[i]);
    return makeText(ship(problems, target, nonNull(stage, "stage"),
                         observePasses(observer, context)));
  });
}
