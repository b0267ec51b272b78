#pragma once

#include "codegen/form/Arithmetic.h"
#include "codegen/form/Form.h"

namespace opsmith::codegen {

using AxisNumbers = llvm::SmallVector<int, 8>;

/// Builds the small sums and maxima from which Toom-Cook's guards decide. They
/// get their schedules here. Outside a task, each is a step of its own.
class Statistics {
public:
  using Values = llvm::SmallVector<mlir::Value>;
  using Formula = std::function<Values(Arithmetic &, mlir::ValueRange)>;

  /// All accesses are over the axes of `form`, which also gives the type of the
  /// figures and the widest vector.
  Statistics(IndexBuilder &builder, const Form &form);

  /// A dense array in `buffer` with an element for each point of `kept`, the
  /// last of which is the fastest.
  Access arrayIn(mlir::Value buffer, llvm::ArrayRef<int> kept) const;
  int64_t elementsOf(llvm::ArrayRef<int> kept) const;
  /// Scratch memory inside a task, and else a temporary.
  mlir::Value allocate(int64_t elements) const;

  /// Combines the terms that `formula` makes of `ins`, along every axis that
  /// `outs` lack. A point where the first input has no element gives no term.
  void combine(ops::Combiner combiner, llvm::ArrayRef<Access> ins,
               llvm::ArrayRef<Access> outs, const Formula &formula) const;

  /// Like `combine`, into new arrays over `kept`.
  template <size_t Count>
  std::array<Access, Count>
  find(ops::Combiner combiner, llvm::ArrayRef<Access> ins,
       llvm::ArrayRef<int> kept, const Formula &formula) const {
    std::array<Access, Count> outs;
    for (Access &out : outs)
      out = arrayIn(allocate(elementsOf(kept)), kept);
    combine(combiner, ins, outs, formula);
    return outs;
  }

  /// The formula whose terms are its inputs.
  static Values unchanged(Arithmetic &, mlir::ValueRange inputs) {
    return inputs;
  }

private:
  IndexBuilder &builder;
  Form shape;
  mlir::Type element;
  int64_t width;
};

/// The axes of `form` for which `holds` is true, in the form's order.
AxisNumbers axesWhere(const Form &form, llvm::function_ref<bool(int)> holds);

/// How far apart neighbours along the axis lie. An open stride counts as far.
int64_t distanceAlong(const Access &access, int axis);

/// Makes one index of each input a new summed axis, over all of its size.
void giveOwnAxis(Form &form, size_t index);

} // namespace opsmith::codegen
