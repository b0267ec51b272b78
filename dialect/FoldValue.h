#pragma once

#include "mlir/IR/Value.h"
#include "llvm/ADT/DenseMap.h"

namespace opsmith::ops {

/// Computes a result for `root` from the results for the values that define it.
/// `rule(value, resultOf)` gives the result for one value, and calls `resultOf`
/// on the operands that it needs.
///
/// The rule sees each value once. Index arithmetic shares its parts, so a plain
/// recursion would take twice as long for each axis of a tensor.
template <typename Result, typename Rule>
Result foldValue(mlir::Value root, const Rule &rule) {
  struct Folder {
    Result operator()(mlir::Value value) {
      if (auto found = known.find(value); found != known.end())
        return found->second;
      Result result = rule(value, *this);
      known.try_emplace(value, result);
      return result;
    }

    const Rule &rule;
    llvm::SmallDenseMap<mlir::Value, Result, 16> known{};
  };
  return Folder{rule}(root);
}

} // namespace opsmith::ops
