// What the builders of all ops share: the kernel's function, its inputs and
// outputs, and shape rules that are checked now or at the call.
#pragma once

#include "compiler/import/Build.h"
#include "dialect/Ops.h"
#include "spec/Wording.h"

namespace opsmith {

/// An input of the spec, while its kernel is built.
struct Input : InputSpec {
  ops::Indices sizes;
  /// Null until the data is read.
  mlir::Value value;

  /// "Input is [1, -1, 3]"
  std::string describe() const;
};

class KernelBuilder : public ops::IndexBuilder {
public:
  /// `entry` has one argument for each open extent of `spec`.
  KernelBuilder(const Spec &spec, mlir::Block &entry);

  const Spec &spec;

  /// Null if the spec does not give it.
  Input *findInput(std::string_view label);
  Input &input(std::string_view label) { return *findInput(label); }
  bool wants(std::string_view label) const { return spec.findOutput(label); }

  /// States the rule that `slack` is not negative. If it is known to be broken,
  /// throws a Refusal that joins `parts`. If it is not known yet, leaves it and
  /// the same message to the call. Parts may be indices.
  template <typename... Parts>
  void require(ops::Index slack, const Parts &...parts) {
    if (slack.isConstant() && slack.constant() >= 0)
      return;
    ops::Indices values;
    // Braces evaluate in order, so `values` lines up with the placeholders.
    std::string words[] = {wordPart(parts, values)...};
    addRule(slack, words, values);
  }

  void requireRank(const Input &input, int64_t least, int64_t most);
  /// Requires `input` to have the extents `sizes`, which `source` names.
  void requireShape(Input &input, const ops::Indices &sizes,
                    std::string_view source);
  /// Requires `input` to be [batch, channels, spatial...] or, if
  /// `channelsLast`, [batch, spatial..., channels], with extents that a filter
  /// can slide over.
  void requireImage(const Input &input, bool channelsLast);
  /// For weights, which are packed with no value of the call's at hand.
  void requireStatic(const Input &input);
  /// Requires all inputs to have one dtype, which sums can be formed in.
  void requireArithmetic();

  /// The data of `input`, as floats for an arithmetic op and else as integers.
  mlir::Value read(Input &input);
  /// Makes `value` the output `label`. With no value, it has a shape only.
  void write(std::string_view label, const DType &dtype,
             const ops::Indices &sizes, mlir::Value value);
  void write(std::string_view label, const DType &dtype, mlir::Value value) {
    write(label, dtype, ops::sizesOf(*this, value), value);
  }
  /// Records that `indices` point into planes of `planeSize` elements.
  void checkIndices(const Input &indices, ops::Index planeSize);

  /// Ends the function.
  Signature finish();

private:
  template <typename Part>
  static std::string wordPart(const Part &part, ops::Indices &values) {
    if constexpr (std::is_same_v<Part, ops::Index>) {
      if (part.isConstant())
        return concat(part.constant());
      values.push_back(part);
      return "{}";
    } else {
      return concat(part);
    }
  }

  void addRule(ops::Index slack, llvm::ArrayRef<std::string> words,
               const ops::Indices &values);
  void hintTypical(const InputSpec &input, size_t axis,
                   mlir::BlockArgument extent);
  void addNesting(Argument &argument, const Nesting &nesting);
  ops::Indices stridesOf(const Argument &argument, const ops::Indices &sizes);
  void requireAddressable(const Argument &argument, const ops::Indices &sizes);
  void requireNoOverlap(const Argument &output, const ops::Indices &sizes);
  Extent asResult(ops::Index extent);

  mlir::Block &body;
  std::vector<Input> inputs;
  Signature signature;
  ops::Indices results;
  /// By the spec's outputs.
  std::vector<mlir::Value> outputValues;
  int64_t buffers = 0;
  bool isArithmetic = false;
};

/// Item `i` of the result is item `axes[i]` of `list`.
ops::Indices permuted(const ops::Indices &list, llvm::ArrayRef<int64_t> axes);

} // namespace opsmith
