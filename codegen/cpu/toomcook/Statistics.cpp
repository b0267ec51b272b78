#include "codegen/cpu/toomcook/Statistics.h"
#include "codegen/cpu/toomcook/Points.h"

using namespace mlir;

namespace opsmith::codegen {

/// This many independent sums hide the latency of an addition.
static constexpr int64_t mostVectorsInTile = 4;

AxisNumbers axesWhere(const Form &form, function_ref<bool(int)> holds) {
  return llvm::filter_to_vector<8>(llvm::seq(form.rank()), holds);
}

int64_t distanceAlong(const Access &access, int axis) {
  return std::abs(access.strideAlong(axis).value_or(INT32_MAX));
}

void giveOwnAxis(Form &form, size_t index) {
  int own = form.rank();
  Dim old = form.ins.front().dims[index];
  form.insertAxis(own, {StringAttr::get(form.axes.front().name.getContext(),
                                        "index" + Twine(index)),
                        old.size, /*summed=*/true});
  Dim whole = form.dim({{own, 1}});
  whole.size = old.size;
  whole.stride = old.stride;
  for (Access &in : form.ins)
    in.dims[index] = whole;
}

Statistics::Statistics(IndexBuilder &builder, const Form &form)
    : builder(builder), shape{form.axes}, element(form.computeType()),
      width(form.width) {
  shape.unschedule();
}

Access Statistics::arrayIn(Value buffer, ArrayRef<int> kept) const {
  Access array{buffer, element};
  int64_t stride = 1;
  for (int axis : llvm::reverse(kept)) {
    Dim &dim = array.dims.emplace_back(shape.dim({{axis, 1}}));
    dim.size = shape.axes[axis].extent.upperBound();
    dim.stride = stride;
    stride *= dim.size.constant();
  }
  return array;
}

int64_t Statistics::elementsOf(ArrayRef<int> kept) const {
  int64_t elements = 1;
  for (int axis : kept)
    elements *= shape.axes[axis].extent.upperBound();
  // A vector load of the last element may run past it.
  return elements + width;
}

Value Statistics::allocate(int64_t elements) const {
  if (isInsideTask(builder))
    return ops::ScratchOp::create(builder, bufferOf(element), elements);
  return ops::TemporaryOp::create(builder, bufferOf(element),
                                  builder.value(elements));
}

/// The size of the fewest equal parts of `count` that hide the latency.
static int64_t tileOf(int64_t count) {
  count = std::clamp<int64_t>(count, 1, INT32_MAX);
  return llvm::divideCeilSigned(
      count, llvm::divideCeilSigned(count, mostVectorsInTile));
}

/// Follows the first input through memory. Its fastest axis is in the lanes,
/// and its fastest parallel axis gives the tile its independent sums.
static void followFirstInput(Form &form, int64_t width) {
  form.sortAxes([&](int axis) {
    int64_t stride = distanceAlong(form.ins.front(), axis);
    return std::pair(stride == 0 ? INT64_MIN : -stride,
                     form.axes[axis].extent.upperBound());
  });
  form.width = 1;
  form.splitBorders = true;
  if (form.axes.empty())
    return;
  Axis &lanes = form.axes.back();
  int64_t extent = std::clamp<int64_t>(lanes.extent.upperBound(), 2, INT32_MAX);
  lanes.registers = form.width =
      std::min(width, int64_t(llvm::PowerOf2Ceil(extent)));
  lanes.lane = 0;
  auto rows = llvm::find_if(llvm::reverse(form.axes),
                            [](const Axis &axis) { return !axis.summed; });
  if (rows != form.axes.rend() &&
      llvm::any_of(form.axes, std::mem_fn(&Axis::summed)))
    rows->registers *=
        tileOf(rows->inLanes() ? llvm::divideCeilSigned(extent, form.width)
                               : rows->extent.upperBound());
}

/// Cuts the slowest parallel axis into tasks that are worth a thread's while.
static void cutIntoTasks(Form &form) {
  constexpr int64_t pointsInTask = 1 << 15, pointsPerNanosecond = 4;
  int64_t points = 1;
  for (const Axis &axis : form.axes)
    points *= axis.extent.constant();
  Axis *cut = llvm::find_if(form.axes, std::not_fn(std::mem_fn(&Axis::summed)));
  if (cut != form.axes.end() && points > pointsInTask) {
    int64_t perStep = points / cut->extent.constant();
    cut->task = int64_t(llvm::alignTo(
        llvm::divideCeilSigned(pointsInTask, perStep), cut->registers));
    points = perStep * cut->task;
  }
  form.nanoseconds = points / pointsPerNanosecond;
}

void Statistics::combine(ops::Combiner combiner, ArrayRef<Access> ins,
                         ArrayRef<Access> outs, const Formula &formula) const {
  Form form{shape.axes, combiner, llvm::to_vector<0>(ins),
            llvm::to_vector<0>(outs)};
  form.term = [&](IndexBuilder &inside, ValueRange elements) {
    Arithmetic math(inside, elements.front().getType());
    return formula(math, elements);
  };
  keepUsedAxes(form);
  simplify(form);
  followFirstInput(form, width);
  if (!isInsideTask(builder))
    cutIntoTasks(form);
  form.build(builder);
}

} // namespace opsmith::codegen
