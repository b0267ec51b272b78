#pragma once

#include "codegen/gpu/Bits.h"

namespace opsmith::codegen::gpu {

/// The access whose first point is `origin` of the given one.
Access shifted(Access access, llvm::ArrayRef<Index> origin);

/// One thread's view of an access. Points count from the thread's `origin`.
/// Each element is touched once, and neighbours together.
class GlobalAccess {
public:
  /// A vector has at most `width` elements.
  GlobalAccess(ThreadBlock &block, const Access &whole,
               llvm::ArrayRef<Index> origin, int64_t width);

  /// Whether the point has an element.
  mlir::Value has(const Point &point);
  mlir::Value addressOf(const Point &point);

  /// Gives `fill`, or zero, where there is no element. 16-bit floats widen if
  /// `type` is float32.
  Values read(llvm::ArrayRef<Point> points, mlir::Type type,
              mlir::TypedAttr fill = {});
  void write(llvm::ArrayRef<Point> points, mlir::ValueRange values,
             llvm::ArrayRef<Activate> epilogue = {});

private:
  /// For each element of a vector, the numbers of the points that name it.
  using Run = llvm::SmallVector<llvm::SmallVector<int, 2>, 4>;
  /// Runs that pass or fail the checks together.
  using Group = llvm::SmallVector<Run, 0>;

  llvm::SmallVector<Group, 0> findRuns(llvm::ArrayRef<Point> points) const;

  ThreadBlock &block;
  Access access;
  int64_t width;
  Index start;
};

/// Adds the form's `init` to `values`, and writes them through its epilogue to
/// its outputs.
void writeResults(ThreadBlock &block, const Form &form,
                  llvm::ArrayRef<Index> origin, llvm::ArrayRef<Point> points,
                  Values values);

} // namespace opsmith::codegen::gpu
