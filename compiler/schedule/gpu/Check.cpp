// The rules that a schedule for a GPU must keep.
#include "codegen/form/Combiners.h"
#include "codegen/gpu/Boxes.h"
#include "codegen/gpu/TensorCore.h"
#include "codegen/passes/AlignPhases.h"
#include "compiler/schedule/gpu/Schedule.h"
#include "runtime/abi/GpuKernel.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace opsmith::schedule::gpu {

using codegen::Axis;
using codegen::Form;
using codegen::Index;
using Fault = std::optional<std::string>;

/// CUDA launches no larger block.
static constexpr int64_t mostThreads = 1024;
/// A thread's points are unrolled, so this bounds the size of the code.
static constexpr int64_t mostPointsOfThread = 1024;

/// The extent of the axis in a box, or 0 if it is open.
static int64_t boxOf(const Axis &axis) {
  if (axis.summed)
    return std::max<int64_t>(axis.block, 1);
  return axis.task ? axis.task : axis.extent.constantOr(0);
}

static Fault findSizeFault(Index threads, Index points, Index sharedBytes) {
  for (auto [what, size, most] :
       {std::tuple("threads in a block", threads, mostThreads),
        std::tuple("points for a thread", points, mostPointsOfThread),
        std::tuple("bytes of shared memory", sharedBytes, mostSharedBytes)})
    if (size.constant() > most)
      return llvm::formatv("it takes {0} {1}, but the most is {2}",
                           size.constant(), what, most);
  return std::nullopt;
}

static Fault findIndexedFault(const Form &form) {
  const Axis &last = form.axes.back();
  if (last.task == 0 || !llvm::is_contained({1, 2, 4}, last.registers) ||
      last.task % last.registers != 0)
    return aboutAxis(last, "needs 1, 2 or 4 registers, and a task that is a "
                           "multiple of them");
  // Shared memory has a word for each position of the slab, and one for each
  // end of the range of its sources.
  return findSizeFault(1, 1, (last.task + 2) * int64_t(sizeof(int64_t)));
}

static Fault findProductFault(const Form &form, const Limits &limits) {
  // These are the extents of a box and of a warp's part, by role.
  std::array<Index, 4> sides{1, 1, 1, 1}, warp = sides;
  for (auto [number, axis] : llvm::enumerate(form.axes)) {
    Role role = roleOf(form, int(number));
    if (role == Role::Batch && boxOf(axis) > 1)
      return aboutAxis(axis, "is used by both inputs, so its task must be 1");
    sides[size_t(role)] *= boxOf(axis);
    warp[size_t(role)] *= axis.registers;
  }
  auto [rows, columns, depth, batch] = sides;
  Index warpRows = warp[size_t(Role::Row)],
        warpColumns = warp[size_t(Role::Column)];
  codegen::gpu::TensorCore core(form.ins[0].element, limits.allowsTf32);
  if (warpRows.constant() < core.rows ||
      warpColumns.constant() < codegen::gpu::cellSide ||
      depth.constant() < core.depth)
    return llvm::formatv("a warp has {0} x {1} results and an iteration {2} "
                         "terms, but tensor cores "
                         "need {3} x {4} and {5}",
                         warpRows.constant(), warpColumns.constant(),
                         depth.constant(), core.rows, codegen::gpu::cellSide,
                         core.depth);
  Index sums = warpRows * warpColumns;
  Index stage = (rows + columns) * depth * form.ins[0].elementBytes();
  return findSizeFault(
      floorDiv(rows * columns, sums) * warpThreads, floorDiv(sums, warpThreads),
      max(stage * form.gpu->stages,
          rows * columns * (form.computeType().getIntOrFloatBitWidth() / 8)));
}

static Fault findThreadFault(const Form &form) {
  bool adds = codegen::isAdditive(form);
  bool isShared = form.gpu->throughShared;
  Index threads = 1, points = 1, results = 1;
  for (const Axis &axis : form.axes) {
    int64_t own = (axis.block ? axis.block : boxOf(axis)) / axis.registers;
    if (axis.summed && (own > 1 || axis.task) && !adds)
      return aboutAxis(axis, "is cut, which only a sum allows");
    if (axis.summed && !llvm::isPowerOf2_64(own))
      return aboutAxis(axis, "is summed by " + Twine(own) +
                                 " threads, which is no power of two");
    isShared |= axis.summed && own > 1;
    threads *= own;
    points *= boxOf(axis) / own;
    results *= axis.summed ? 1 : boxOf(axis) / own;
  }
  int64_t bytes = form.computeType().getIntOrFloatBitWidth() / 8;
  return findSizeFault(threads, points,
                       ceilDiv(threads, warpThreads) * warpThreads * results *
                           (isShared ? bytes : 0));
}

static Fault findFieldFault(const Form &form) {
  if (form.gpu->tensorCores && form.combiner != ops::Combiner::Fma)
    return "tensor_cores is set, but the step is no product";
  if (form.gpu->throughShared && (form.combiner || form.indexed))
    return "through_shared is set, but the step is no plain move";
  auto weights = form.gpu->tensorCores
                     ? form.ins[1].buffer.getDefiningOp<ops::BufferOp>()
                     : nullptr;
  if (form.packed && (!weights || !weights.getWeights()))
    return "packed is set, but rhs is no filter on tensor cores";
  return std::nullopt;
}

Fault migrateSchedule(Form &form) {
  if (form.pairs || form.splitBorders || form.stream ||
      llvm::any_of(form.axes, [](const Axis &axis) {
        return axis.toomCook || axis.inLanes();
      }))
    return "lanes, toom_cook, pairs, split_borders and stream mean nothing on "
           "a GPU";
  auto stagedInputs =
      llvm::count_if(form.ins, std::mem_fn(&codegen::Access::staged));
  if (stagedInputs == 1)
    return "staged must be both inputs of a product, the output of a plain "
           "move, or absent";
  form.gpu = {.tensorCores = stagedInputs == 2,
              .throughShared = form.outs.front().staged,
              .stages = form.prefetch ? 3 : 2};
  return std::nullopt;
}

Fault findFault(Form form, const Limits &limits) {
  if (Fault fault = findFieldFault(form))
    return fault;
  for (auto [number, axis] : llvm::enumerate(form.axes))
    if (axis.aligned && !codegen::alignPhase(form, int(number)))
      return aboutAxis(axis, "is aligned, but is no phase that padding shifts");
  if (form.indexed)
    return findIndexedFault(form);
  bool isProduct = form.gpu->tensorCores;
  for (const Axis &axis : form.axes) {
    int64_t box = boxOf(axis), covered = axis.block ? axis.block : box;
    if (box <= 0)
      return aboutAxis(axis, "is open, so it needs a task");
    if (box % covered != 0 || covered % axis.registers != 0)
      return aboutAxis(axis, "needs a task that is a multiple of its block, "
                             "and a block that is a multiple of its registers");
    if ((isProduct || form.gpu->throughShared) &&
        (!llvm::isPowerOf2_64(box) || covered != box))
      return aboutAxis(
          axis, "is in shared memory, so it needs one size, a power of two");
  }
  return isProduct ? findProductFault(form, limits) : findThreadFault(form);
}

} // namespace opsmith::schedule::gpu
