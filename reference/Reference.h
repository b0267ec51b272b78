// What each op computes, as plain loops that share no logic with the compiler.
// Every function takes a spec that `buildKernel` accepts and that has no open
// extent. Inputs that only lend their shape may be missing from `inputs`.
#pragma once

#include "reference/View.h"

namespace opsmith::reference {

/// Fills `view` as the input `label` of `spec`: N(0,1), over the root of the
/// fan-in for a filter; any bits for integers; and for unpool, indices such as
/// max pooling gives. The values depend on the seed and the label, but not on
/// the strides.
void fillRandom(const Spec &spec, std::string_view label, const View &view,
                uint64_t seed);

/// How one output compares with the reference.
struct Verdict {
  std::string label;
  bool passed = false;
  /// The relative L2 error and its bound. Both are 0 for a correct move. An
  /// output within this bound still fails if one element misses its own.
  double error = 0, bound = 0;
  /// One line for the user: the error, its bound and any wrong element.
  std::string summary;
  /// How many elements of a sum miss their own bounds. Those whose terms
  /// overflow fail the check too, but do not count: no kernel could help them.
  int64_t misses = 0;
};

/// Compares each of `outputs` with what the reference makes from `inputs`:
/// bit for bit for moves, and by the bounds of Bounds.h for arithmetic.
std::vector<Verdict> check(const Spec &spec, const Views &inputs,
                           const Views &outputs);

/// The same for many sets of outputs, running the reference only once. `spec`
/// and the inputs' data must outlive the result.
using Check = std::function<std::vector<Verdict>(const Views &outputs)>;
Check prepareCheck(const Spec &spec, const Views &inputs);

/// The work that no kernel for a spec can avoid.
struct Work {
  /// Of the direct method, two for each multiply-add.
  double flops = 0;
  /// Read plus written: each needed input and each wanted output once.
  double bytes = 0;
};

Work countWork(const Spec &spec);

} // namespace opsmith::reference
