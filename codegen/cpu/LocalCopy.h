#pragma once

#include "codegen/form/Form.h"

namespace opsmith::codegen {

/// A copy of the elements that a form reaches through one access, laid out for
/// its register tile. The form's axes must be split into loops and registers.
///
/// Axes that move along one index of the source can share one dim of the copy,
/// which is called a span. With 8 positions `w` and 3 taps `k`:
///
///     source  x[ci][w + k - 1]    checked against the edges
///     spans   {w, k} of 10, {ci}
///     copy    c[ci][w + k]        with zeros where x has no element
///
/// So the windows' 24 elements take 10 places, and the sum needs no masks.
class LocalCopy {
public:
  enum class Layout : uint8_t {
    /// As the source is, but with the lanes innermost. Windows that overlap
    /// share their elements.
    Window,
    /// One register tile after another, in the order of the loops.
    Tiles,
  };

  LocalCopy(const Form &form, const Access &source, Layout layout,
            mlir::Type element);

  /// With room for a vector load of the last element.
  int64_t elements() const { return size; }
  /// What the form uses in place of the source.
  Access accessTo(mlir::Value buffer) const;
  /// The move that fills the copy from `from`: the source, an access of the
  /// same shape, or nothing for zeros.
  Form moveIn(mlir::Value buffer, const Access *from) const;
  /// The form that fills a copy in each of `buffers`, by summing `ins` along
  /// `axes`. Along all other axes they must move as the source does.
  Form sumInto(llvm::ArrayRef<mlir::Value> buffers, llvm::ArrayRef<Access> ins,
               llvm::ArrayRef<int> axes) const;
  /// Builds scratch memory and the moves that fill it, and returns its access.
  Access stage(IndexBuilder &builder) const;
  /// Builds the moves from the copy of an output, through the epilogue, to all
  /// outputs. Leaves the builder before them.
  void writeBack(IndexBuilder &builder, mlir::Value buffer) const;

private:
  /// One dim of the copy. Its index is a weighted sum of some of the axes.
  struct Span {
    /// Each axis, with how many times as far as the first it moves the source.
    llvm::SmallVector<std::pair<int, int64_t>, 3> multiples;
    /// The least value of the weighted sum, and how many values it has.
    Index first, extent = 1;
    /// The copy has room for `bound` values, which lie `stride` elements apart.
    int64_t bound = 1, stride = 0;

    int unit() const { return multiples.front().first; }
  };

  void addAxis(int axis);
  bool canJoin(const Span &span, int axis, int64_t multiple) const;
  void clip(Span &span) const;
  void assignStrides();
  Form move() const;
  Access overSpans(const Access &access) const;
  Access copyOverSpans(mlir::Value buffer) const;

  const Form &form;
  const Access &source;
  /// The copy of an output also stands for the other outputs and the bias, so
  /// two axes may share a span only if they move alike in all of these.
  llvm::SmallVector<const Access *, 2> mirrored;
  Layout layout;
  mlir::Type element;
  llvm::SmallVector<Span, 0> spans;
  int64_t size = 1;
};

} // namespace opsmith::codegen
