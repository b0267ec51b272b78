#pragma once

#include "codegen/cpu/vector/TileAccess.h"
#include "codegen/form/Combiners.h"

namespace opsmith::codegen {

/// Whether the lanes of each vector are combined in the end. The axis must then
/// be the only one in the lanes, and one vector long.
inline bool isSummedAcross(const Form &form, const Axis &axis) {
  return form.term && axis.summed && axis.inLanes();
}

/// Builds the straight code that adds one iteration's terms to the sums of a
/// register tile.
///
/// The tile ["w", "co", "kw"] = [2, 4, 3], with `co` in 4 lanes and `kw`
/// summed, has
///
///     vectors  = [0 3 6 9], [12 15 18 21]
///     unrolled = 0, 1, 2
///
/// and so six terms: each of `unrolled` added to the points of each vector.
class SumTerms {
public:
  SumTerms(IndexBuilder &builder, const Form &form);

  /// `rest` is the form with its loops fixed at the current iteration.
  void addTo(const Form &rest, llvm::MutableArrayRef<mlir::Value> sums);

  mlir::VectorType type;
  /// The points of each vector of sums, where the summed axes are 0.
  llvm::SmallVector<Points> vectors;
  /// What each unrolled position along the summed axes adds to a point.
  llvm::SmallVector<int> unrolled;

private:
  /// One term of one sum.
  struct TermAt {
    int sum;
    Points points;
  };
  using Sums = llvm::MutableArrayRef<mlir::Value>;

  llvm::SmallVector<int> pointsAlong(llvm::ArrayRef<int> axes) const;
  llvm::SmallVector<TermAt, 0> listTerms() const;
  void addProducts(const Form &rest, Sums sums);
  void addValues(const Form &rest, Sums sums);
  void pickValues(const Form &rest, Sums sums);
  void addComputedTerms(const Form &rest, Sums sums);

  IndexBuilder &builder;
  const Form &form;
  SumArithmetic arithmetic;
};

} // namespace opsmith::codegen
