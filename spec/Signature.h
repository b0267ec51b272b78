// How the tensors of a spec reach the kernel that was built from it.
#pragma once

#include "spec/Spec.h"

namespace opsmith {

struct Extent {
  enum class Kind : uint8_t {
    Constant,
    Open,   ///< `value` counts the kernel's open extents. Inputs only.
    Result, ///< `value` counts the `results` of the plan. Outputs only.
  };
  Kind kind = Kind::Constant;
  int64_t value = 0;

  /// Its size at a call. `values` are the open extents for an input, and the
  /// plan for an output.
  int64_t resolve(const int64_t *values) const {
    return kind == Kind::Constant ? value : values[value];
  }
};

struct Argument : TensorName {
  const DType *dtype = nullptr;
  /// Of its buffer. Absent if the kernel neither reads nor writes its data.
  std::optional<int64_t> position;
  std::vector<Extent> extents;
  /// In elements. If absent, `nesting` gives them.
  std::optional<Integers> strides;
  Nesting nesting;
  /// Where its gaps start among the kernel's open values.
  int64_t firstGap = 0;

  /// The extents, with `openExtent` for those that are not constant.
  Integers staticShape() const;
  /// The extents at a call, by Extent::resolve.
  Integers shape(const int64_t *values) const;
};

struct Signature {
  /// In the order of the spec's own lists.
  std::vector<Argument> inputs, outputs;
  /// Every -1 of the inputs is an open extent of its own, in order.
  int64_t openExtents = 0;
  /// The kernel takes them after the open extents, those of the inputs first.
  int64_t gaps = 0;
  /// The message of each `ops.require`, with "{}" for each reported value.
  std::vector<std::string> rules;

  /// For an op with an index tensor: which input that is, and the number of
  /// elements in the plane that it indexes.
  struct IndexCheck {
    int64_t input = 0;
    Extent planeSize;
  };
  std::optional<IndexCheck> indexCheck;

  /// The error for a broken `rule`, which counts from 0.
  std::string describeBrokenRule(int64_t rule, const int64_t *values) const;

  /// The error for a kernel that reported a bad index. It names the first one
  /// in `indices`, the data of the input that `indexCheck` names.
  std::string describeBadIndex(const void *indices, const Integers &strides,
                               const int64_t *extents,
                               const int64_t *plan) const;
};

} // namespace opsmith
