#pragma once

#include "codegen/form/Form.h"

namespace opsmith::codegen {

/// Where a tensor, or a box of it, lies in a buffer.
struct View {
  /// Index `i` of the tensor is at `(i - first) * stride`, if that is one of
  /// the `size` that the view has.
  struct Side {
    Index size, stride, first;
    bool isPartial = false;
  };

  mlir::Value buffer;
  mlir::Type element;
  Index base;
  llvm::SmallVector<Side, 5> sides;

  /// The access whose indices into the tensor are `dims`.
  Access at(llvm::SmallVector<Dim, 0> dims) const;
};

using Views = llvm::SmallVector<View, 1>;

/// The forms of the ops that compute. Each writes to all of `results`, and
/// `bias`, if given, holds the start of each channel's sums.
struct Operands {
  View lhs, rhs;
  std::optional<View> bias;
  Views results;
  Indices resultSizes;
};

Form convForm(IndexBuilder &builder, const Operands &operands,
              const ops::Window &window);
Form convTransposeForm(IndexBuilder &builder, const Operands &operands,
                       const ops::Window &window);
Form filterGradForm(IndexBuilder &builder, const Operands &operands,
                    const ops::Window &window);
Form poolForm(IndexBuilder &builder, const Operands &operands,
              ops::Pooling kind, int64_t window);
Form channelSumForm(IndexBuilder &builder, const Operands &operands);
/// `lhs` holds the values, and `rhs` the indices.
Form indexedForm(IndexBuilder &builder, const Operands &operands,
                 ops::IndexedAttr indexed);
/// Copies `lhs` to the leading corner of the results, and fills the rest.
Form copyForm(IndexBuilder &builder, const Operands &operands);

} // namespace opsmith::codegen
