#pragma once

#include "engine/BoundKernel.h"
#include "engine/tune/Search.h"
#include "reference/Reference.h"

namespace opsmith {

/// Random inputs for one problem, with the reference's result, on which the
/// tuner times and checks kernels.
class Workload {
public:
  /// `example` must have no open extent, and must outlive this.
  explicit Workload(const Problem &example);

  /// Compiles `problem`, which the example's tensors must fit, and binds its
  /// constant inputs. The entrant must not outlive this.
  tune::Entrant enter(const std::shared_ptr<const Problem> &problem,
                      const Target &target) const;

private:
  const DLTensor *allocate(const Argument &argument);
  bool isRight(const BoundKernel &kernel) const;

  std::vector<std::unique_ptr<OwnedTensor>> memory;
  /// Each input with data is in one of the first two, and null in the other.
  std::vector<const DLTensor *> constants, inputs, outputs;
  reference::Views results;
  reference::Check check;
};

} // namespace opsmith
