// One kernel, run through the public API on guarded tensors and compared with
// the reference.
#pragma once

#include "compiler/Pipeline.h"
#include "reference/Array.h"
#include "test/numerics/GuardedTensor.h"

#include <functional>

namespace opsmith::test {

struct Trial {
  /// The tensors of the call. It has no open extent.
  Spec spec;
  /// What is compiled, if that has open extents or other strides.
  std::optional<Spec> compiled;
  std::string target = "cpu";
  /// The labels of the inputs that are bound before the call.
  std::vector<std::string> bound;
  uint64_t seed = 1;
  /// If set, may change each input after it has got its random values.
  std::function<void(const std::string &label, const reference::View &)> edit;
  /// The bound on the L2 error is not promised for all data, unlike that of
  /// each element.
  bool meetsL2Bound = true;
};

/// Replaces each number `x` of each input by `change(label, flat index, x)`.
void changeInputs(
    Trial &trial,
    const std::function<double(const std::string &, int64_t, double)> &change);

/// The values of a trial's inputs and outputs.
struct Outcome {
  reference::Arrays<std::byte> outputBits;
  /// Only those of an arithmetic dtype.
  reference::Arrays<double> numbers;
};

/// The tensors of one call of a trial's kernel, with the inputs filled in.
struct Call {
  using Tensors = std::map<std::string, GuardedTensor>;

  Call(const Trial &trial, GuardedTensor::Edge edge);

  Tensors inputs, outputs;
};

/// Compiles the trial's kernel in this process, and calls it.
Call callKernel(const Trial &trial, GuardedTensor::Edge edge,
                Tier tier = Tier::Llvm);

/// Expects that nothing but the outputs' elements was written.
Outcome outcomeOf(Call &call);
/// Also expects the outputs to match the reference.
Outcome checkCall(const Trial &trial, Call &call);

/// What reproduces it.
std::string describe(const Trial &trial);

/// Runs `trial` with its tensors against the guard page at their start, and
/// again at their end, in each tier. Any failure or crash prints what
/// reproduces it. Returns nothing if the library reported an error.
std::optional<Outcome> runTrial(const Trial &trial);

/// The message with which the call is refused, or "accepted".
std::string refusalOf(const Trial &trial);

/// The shape of the first output of a spec with no open extent.
Integers outputShapeOf(const Spec &spec);

} // namespace opsmith::test
