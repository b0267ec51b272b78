#pragma once

#include "tools/opsmith/Tensor.h"

#include <optional>

namespace opsmith::command {

/// A measured time beside the machine's limits.
struct Speed {
  double seconds;
  opsmith_work work;
  opsmith_floor floor;

  /// "512 GFLOP/s", or "41.2 GB/s" for an op that only moves data.
  std::string formatRate() const;
};

/// Three digits and a unit: "1.25 ms".
std::string formatSeconds(double seconds);
std::string formatAmount(double amount, const std::string &unit);

/// A compiled kernel with all of its tensors, which has run once.
class Trial {
public:
  /// `given` has a tensor or null for each input, or is empty; the others get
  /// random values. The kernel is that of `spec`, -1 extents and all.
  Trial(const OpSpec &spec, const Options &options,
        std::vector<Tensor> given = {});

  /// The spec with every extent filled in.
  const OpSpec &getSpec() const { return filled; }
  const DLTensor &getOutput(size_t position) const {
    return *outputs[position];
  }
  double getCompileSeconds() const { return compileSeconds; }

  /// The simulator's counts, if the options asked for them.
  const std::string &getStats() const { return stats; }

  /// One for each output.
  std::vector<opsmith_comparison> check() const;
  double time(double seconds) const;
  /// Only on a CPU, whose limits are known.
  Speed measure(double seconds) const;

private:
  void makeTensors(std::vector<Tensor> given, uint64_t seed);
  void bindConstants();

  OpSpec filled;
  double compileSeconds = 0;
  std::string stats;
  std::optional<Kernel> kernel;
  std::vector<Tensor> memory;
  std::vector<const DLTensor *> inputs, unboundInputs, outputs;
};

} // namespace opsmith::command
