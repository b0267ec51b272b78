// `ops.reduce` and `ops.move` as plain values, which passes edit and build
// again. A Form holds what its op holds, and nothing more.
#pragma once

#include "dialect/Ops.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace opsmith::codegen {

using ops::Index;
using ops::IndexBuilder;
using ops::Indices;

inline constexpr int64_t lineBytes = 64, pageBytes = 4096;

/// One loop of a form, with its part of the schedule.
struct Axis {
  mlir::StringAttr name;
  Index extent;
  bool summed = false;

  int64_t task = 0;  ///< 0 for all of the axis.
  int64_t block = 0; ///< 0 for all of the task.
  int64_t registers = 1;
  int lane = -1; ///< Its place among the lane axes, from the slowest.
  bool aligned = false;
  int64_t toomCook = 0;

  bool inRegisters() const { return registers > 1; }
  bool inLanes() const { return lane >= 0; }
  bool hasBlocks() const {
    return block != 0 && !inRegisters() && block < extent.upperBound();
  }
};

/// One index of an access: a linear function of the axes.
struct Dim {
  llvm::SmallVector<int64_t, 12> coefficients;
  Index offset, size, stride;
  bool checksLow = false, checksHigh = false;

  bool isChecked() const { return checksLow || checksHigh; }
  /// The axes that the index varies along.
  llvm::SmallVector<int, 4> axes() const;
};

struct Access {
  mlir::Value buffer;
  mlir::Type element;
  Index base;
  llvm::SmallVector<Dim, 0> dims;
  bool staged = false;

  bool uses(int axis) const;
  /// How far apart neighbours along `axis` lie, if that is constant.
  std::optional<int64_t> strideAlong(int axis) const;
  int64_t elementBytes() const { return element.getIntOrFloatBitWidth() / 8; }
  /// Whether the buffer is ours, so that a load may run past an element.
  bool isPadded() const;
};

struct Activate {
  ops::Activation kind;
  double alpha = 0, beta = 0;
};

/// Builds the terms of a reduce's outputs from an element of each input. The
/// values are scalars or vectors, and all of one type.
using Term = std::function<llvm::SmallVector<mlir::Value>(IndexBuilder &,
                                                          mlir::ValueRange)>;

/// The part of a schedule that only a GPU has.
struct GpuChoices {
  bool tensorCores = false, throughShared = false;
  int64_t stages = 2;
};

struct Form {
  /// In loop order.
  llvm::SmallVector<Axis, 0> axes;
  /// None for a move.
  std::optional<ops::Combiner> combiner;
  llvm::SmallVector<Access, 0> ins, outs, ahead;
  std::optional<Access> init;
  mlir::TypedAttr fill;
  ops::IndexedAttr indexed;
  mlir::Value tally;
  llvm::SmallVector<Activate, 1> epilogue;
  /// May be empty. One that was read from an op must not outlive that op.
  Term term;
  mlir::Value gate;
  bool findsFilter = false;

  /// 0 until the form has a schedule.
  int64_t width = 0;
  bool packed = false, pairs = false, splitBorders = false, stream = false,
       prefetch = false;
  ops::Matching matching = ops::Matching::Unchosen;
  ops::Strips strips;
  int64_t nanoseconds = 0;
  /// Set if the schedule is a GPU's.
  std::optional<GpuChoices> gpu;

  static Form read(IndexBuilder &builder, mlir::Operation *op);
  mlir::Operation *build(IndexBuilder &builder) const;
  /// A ScheduleAttr or a GpuScheduleAttr, or null if there is no schedule.
  mlir::Attribute scheduleAttr(mlir::MLIRContext *context) const;
  /// Takes either kind. The form must have none yet.
  void takeSchedule(mlir::Attribute schedule);
  /// Forgets the schedule.
  void unschedule();

  int rank() const { return int(axes.size()); }
  bool usesToomCook() const {
    return llvm::any_of(axes, std::mem_fn(&Axis::toomCook));
  }
  llvm::SmallVector<Access *, 4> accesses();
  bool isInput(const Access &access) const {
    return &access >= ins.begin() && &access < ins.end();
  }
  bool isOutput(const Access &access) const {
    return &access >= outs.begin() && &access < outs.end();
  }
  /// Whether one lane of a dot product takes both values of the axis.
  bool isPairAxis(int axis) const { return pairs && axis == rank() - 1; }
  /// The type that arithmetic and shuffles work in.
  mlir::Type computeType() const;

  /// Adds an axis that no access uses yet, before `position`.
  void insertAxis(int position, const Axis &axis);
  /// Adds `amount` to the axis wherever it is used.
  void shiftAxis(int axis, Index amount);
  /// Keeps only the points where the axis is `value`, and removes it.
  void fixAxis(int axis, Index value);
  /// Keeps at most `size` values of the axis, from `first`, a multiple of it.
  void narrowAxis(int axis, Index first, int64_t size);
  /// Opens a loop over the blocks of the axis, if it has more than one, and
  /// narrows it to the current block.
  void loopOverBlocks(IndexBuilder &builder, int axis);
  /// Makes `axis` count tiles of `size`, and adds an axis after it that counts
  /// within a tile. Points past the old extent are cut off by checks.
  void splitAxis(int axis, int64_t size);
  /// Axis `i` becomes the one that was at `order[i]`.
  void permuteAxes(llvm::ArrayRef<int> order);

  /// Puts the axes in the order of their keys.
  void sortAxes(llvm::function_ref<std::pair<int64_t, int64_t>(int)> keyOf);

  /// A dim of stride 1 and no checks, from (axis, coefficient) pairs.
  Dim dim(llvm::ArrayRef<std::pair<int, int64_t>> terms) const;
  /// The least and the greatest value of an index.
  std::pair<Index, Index> range(const Dim &dim) const;
  /// Whether a check can be met by leaving out whole iterations of loops, or
  /// whole terms of unrolled code, rather than by masks.
  bool isSkippable(const Dim &dim) const;
};

/// Drops the checks that constant extents prove.
void dropProvenChecks(Form &form);

/// Drops axes of extent 1 and proven checks, and merges the axes that every
/// access steps through as one. For forms without a schedule.
void simplify(Form &form);

/// Calls `rewrite` on each form of a function, with the builder before it. If
/// it returns true, it has built a replacement, and the form is erased.
void rewriteForms(mlir::func::FuncOp function,
                  llvm::function_ref<bool(IndexBuilder &, Form &)> rewrite);

/// Whether the builder is inside a task, rather than between steps.
bool isInsideTask(IndexBuilder &builder);

/// Opens a step, which may fill a pack, and moves the builder into it. Returns
/// the task's number.
Index openStep(IndexBuilder &builder, Index tasks, int64_t nanoseconds,
               mlir::Value pack = {});

/// Opens a step with a task for each part of the form's axes, and narrows the
/// form to the current one. The form's gate becomes a branch in the task.
void openTasks(IndexBuilder &builder, Form &form);

/// Moves the body of a step into a loop over its tasks [first, last).
void inlineTasks(IndexBuilder &builder, ops::TasksOp step, Index first,
                 Index last);

/// Opens a loop for each parallel axis outside the register tile, and removes
/// it.
void openTileLoops(IndexBuilder &builder, Form &form);

/// Narrows [begin, end) to the values of `x` for which `dim.offset + step * x`
/// passes the checks, and takes them from the dim.
void narrowToChecks(Dim &dim, int64_t step, Index &begin, Index &end);

/// Splits the register tile off each axis. Returns whether anything changed.
bool splitRegisterAxes(Form &form);

/// Starts to fetch an element into the caches.
void prefetch(IndexBuilder &builder, mlir::Value buffer, Index element);

/// Moves the builder out of the task's loops in which `access` stays the same.
void hoistCopyOf(IndexBuilder &builder, const Form &form, const Access &access);

/// Builds a test of whether the first float of a buffer is other than zero.
mlir::Value isNotZero(IndexBuilder &builder, mlir::Value buffer);

/// Loads the first `count` elements of a buffer, and adds them.
mlir::Value sumOfElements(IndexBuilder &builder, mlir::Value buffer,
                          int64_t count);

/// The type of a buffer of `element`s.
mlir::MemRefType bufferOf(mlir::Type element);

/// Opens a loop and moves the builder into it. Returns the counter.
Index openLoop(IndexBuilder &builder, Index begin, Index end, int64_t step = 1);

/// The function that the builder is in.
mlir::func::FuncOp functionOf(IndexBuilder &builder);

/// Null if the function has no target.
ops::TargetAttr targetOf(mlir::func::FuncOp function);

/// The defaults if the function has no options.
ops::OptionsAttr optionsOf(mlir::func::FuncOp function);

} // namespace opsmith::codegen
