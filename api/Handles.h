// What the C API's handles hold, and what its functions share.
#pragma once

#include "engine/BoundKernel.h"
#include "engine/TensorInfos.h"
#include "opsmith/opsmith.h"
#include "runtime/process/ForkGuard.h"

namespace opsmith {

/// Keeps the exception that is being handled as this thread's error.
opsmith_status recordCurrentException() noexcept;

/// Runs the body of a C function, whose caller cannot catch exceptions.
template <typename Body>
opsmith_status guard(const Body &body) noexcept {
  try {
    body();
    return OPSMITH_OK;
  } catch (...) {
    return recordCurrentException();
  }
}

template <typename T>
T *nonNull(T *pointer, const char *name) {
  if (!pointer)
    refuse("the argument `", name, "` must not be NULL");
  return pointer;
}

/// Runs the body of a C function that stores `make()` in its last argument.
template <typename Result, typename Make>
opsmith_status produce(Result *result, const Make &make) noexcept {
  return guard([&] {
    ForkGuard noFork;
    nonNull(result, "result");
    *result = make();
  });
}

opsmith_text makeText(std::string_view text);

/// Empty if `observer` is null.
PassObserver observePasses(opsmith_pass_observer observer, void *context);

} // namespace opsmith

struct opsmith_spec {
  explicit opsmith_spec(opsmith::Spec spec)
      : opsmith_spec(std::make_shared<opsmith::Problem>(std::move(spec))) {}
  explicit opsmith_spec(std::shared_ptr<const opsmith::Problem> accepted)
      : problem(std::move(accepted)), op(problem->getSpec().op->name) {}

  std::shared_ptr<const opsmith::Problem> problem;
  std::string op;
  opsmith::TensorInfos inputs{problem->getSignature().inputs,
                              problem->getSpec()};
  opsmith::TensorInfos outputs{problem->getSignature().outputs,
                               problem->getSpec()};
};

struct opsmith_kernel {
  opsmith_spec spec;
  opsmith::BoundKernel kernel;
};

namespace opsmith {

inline const Problem &problemOf(const opsmith_spec *spec) {
  return *nonNull(spec, "spec")->problem;
}

inline const BoundKernel &kernelOf(const opsmith_kernel *kernel) {
  return nonNull(kernel, "kernel")->kernel;
}

} // namespace opsmith
