#pragma once

#include "codegen/cpu/vector/Shuffle.h"
#include "codegen/form/Form.h"

#include <map>

namespace opsmith::codegen {

/// The points of a register tile are numbered in row-major order over the
/// form's axes in registers. A vector is the list of its lanes' points.
using Points = Lanes;

/// How much the number of a point grows along each axis, and then their count.
llvm::SmallVector<int> pointSteps(const Form &form);

/// Loads and stores the elements of one access for one register tile, in
/// whatever lanes the caller wants them. Elements that are neighbours in memory
/// move together, under masks where checks need them.
class TileAccess {
public:
  /// Vectors have `width` lanes of `lane`, which 16-bit floats convert to.
  /// `fill` is the bits of an element that a check rules out.
  TileAccess(IndexBuilder &builder, const Form &form, const Access &access,
             mlir::Type lane, int64_t width, mlir::TypedAttr fill = {});

  ~TileAccess();

  /// Loads those of `vectors` that take shuffles. Doing them all at once lets
  /// them share loads.
  void prepare(llvm::ArrayRef<Points> vectors);
  /// A number that is equal for vectors of the same elements.
  int identify(const Points &vector);
  mlir::Value read(const Points &vector);
  /// Whether constant checks rule out every lane.
  bool isOutside(const Points &vector) const;
  /// The value of all lanes, if the access reads a table.
  std::optional<double> constantAt(const Points &vector) const;
  /// `value` in the lanes that have an element, and `other` in the rest.
  mlir::Value wherePresent(const Points &vector, mlir::Value value,
                           mlir::Value other);

  void prefetchAll();

  /// The vectors that are cheapest to write.
  llvm::SmallVector<Points> runsInMemory() const;
  void write(llvm::ArrayRef<Points> vectors, llvm::ArrayRef<mlir::Value> values,
             bool stream);

private:
  struct Element {
    /// How far each index is from its offset.
    llvm::SmallVector<int64_t, 8> deltas;
    /// From the tile's origin, along the dims whose stride is constant.
    int64_t address = 0;
    /// Equal for elements whose distance is constant.
    int group = 0;
    int point = 0;
  };

  void findElements(const Form &form);
  bool passesConstantChecks(llvm::ArrayRef<int64_t> deltas) const;
  int outside() const { return int(elements.size()); }
  bool isElement(int id) const { return id != anyElement && id != outside(); }
  Lanes elementsAt(const Points &vector) const;
  bool isRun(llvm::ArrayRef<int> lanes) const;
  int periodOf(const Lanes &lanes) const;
  llvm::SmallVector<Lanes> runsOf(llvm::ArrayRef<Lanes> vectors) const;

  Index addressOf(llvm::ArrayRef<int> run);
  bool isClampable(size_t dim, const Lanes &lanes) const;
  Index safeAddressOf(const Lanes &run);
  mlir::Value edgeMask(size_t dim, bool high, const Lanes &lanes);
  mlir::Value maskOf(const Lanes &lanes, bool mayOverrun);
  mlir::Value fillVector();
  mlir::Value load(const Lanes &run);
  mlir::Value loadRepeated(const Lanes &lanes, int period);
  void sinkToHere(mlir::Value value);
  mlir::Value positionsOf(const Lanes &lanes);
  mlir::Value toLanes(mlir::Value stored);
  void streamOut(llvm::ArrayRef<Register> runs);

  IndexBuilder &builder;
  Access access;
  mlir::VectorType storedType, valueType;
  mlir::TypedAttr fill;
  /// Whether a load may go to another element, where its own is missing.
  bool mayClamp;
  Index origin;
  /// In the order of memory.
  llvm::SmallVector<Element, 0> elements;
  llvm::SmallVector<int, 0> elementOfPoint;
  /// The least and the greatest delta of each dim.
  llvm::SmallVector<std::pair<int64_t, int64_t>> deltaRanges;

  std::map<Lanes, int> identities;
  std::map<Lanes, mlir::Value> loaded;
  /// What `prepare` built, and no `read` has asked for yet.
  llvm::DenseSet<mlir::Operation *> early;
  llvm::DenseMap<std::pair<size_t, char>, mlir::Value> edges;
  llvm::DenseMap<std::pair<mlir::Value, mlir::Value>, mlir::Value> masks;
};

} // namespace opsmith::codegen
