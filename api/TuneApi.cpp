// The C function that tunes a spec.
#include "api/Handles.h"
#include "engine/Tuner.h"

using namespace opsmith;

opsmith_status opsmith_tune(const opsmith_spec *spec, const char *target,
                            const opsmith_tune_options *options,
                            opsmith_text *json) {
  // Not `produce`, which would hold up forks for the whole search.
  return guard([&] {
    const Problem &problem = problemOf(spec);
    nonNull(json, "json");
    nonNull(options, "options");
    const Spec *example =
        options->example ? &problemOf(options->example).getSpec() : nullptr;
    auto observe = [&](const opsmith_tune_progress &progress) {
      return !options->observer ||
             options->observer(options->context, &progress);
    };
    *json = makeText(tuneProblem(problem, example, findRunTarget(target),
                                 options->seconds, observe));
  });
}
