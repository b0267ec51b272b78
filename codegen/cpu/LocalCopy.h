#pragma once

#include "codegen/form/Form.h"

namespace opsmith::codegen {

/// A copy of the elements that a form reaches through one access, laid out for
/// its register tile. The form's axes must be split into loops and registers.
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
  /// Axes that step along one line of the source, and so share one dim of the
  /// copy. Each steps `multiple` times as far as the first.
  struct Line {
    llvm::SmallVector<std::pair<int, int64_t>, 3> multiples;
    /// Of the axes' weighted sum: the least value, and how many there are.
    Index first, extent = 1;
    int64_t bound = 1, stride = 0;

    int unit() const { return multiples.front().first; }
  };

  void addAxis(int axis);
  bool canJoin(const Line &line, int axis, int64_t multiple) const;
  void clip(Line &line) const;
  void assignStrides();
  Form move() const;
  Access overLines(const Access &access) const;
  Access copyOverLines(mlir::Value buffer) const;

  const Form &form;
  const Access &source;
  /// Every access whose elements the lines must tell apart.
  llvm::SmallVector<const Access *, 2> mirrored;
  Layout layout;
  mlir::Type element;
  llvm::SmallVector<Line, 0> lines;
  int64_t size = 1;
};

} // namespace opsmith::codegen
