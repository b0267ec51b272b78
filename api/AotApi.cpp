// The C function that ships kernels ahead of time.
#include "api/Handles.h"
#include "engine/aot/Ship.h"

using namespace opsmith;

opsmith_status opsmith_emit_ahead_of_time(const opsmith_spec *const *specs,
                                          size_t count, const char *target,
                                          const char *stage,
                                          opsmith_pass_observer observer,
                                          void *context, opsmith_text *result) {
  return produce(result, [&] {
    std::vector<const Problem *> problems(count);
    for (size_t i = 0; i < count; ++i)
      problems[i] = &problemOf(nonNull(specs, "specs")[i]);
    return makeText(aot::ship(problems, nonNull(target, "target"),
                              nonNull(stage, "stage"),
                              observePasses(observer, context)));
  });
}
