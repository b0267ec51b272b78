// Reads a form's schedule from its attribute, and writes it as one.
#include "codegen/form/Form.h"

using namespace mlir;

namespace opsmith::codegen {

static constexpr std::array inputNames = {"lhs", "rhs"};
static constexpr StringLiteral outputName = "out";

static int placeIn(ArrayAttr names, Attribute name) {
  if (!names)
    return -1;
  const Attribute *found = llvm::find(names, name);
  return found == names.end() ? -1 : int(found - names.begin());
}

static int64_t sizeIn(DictionaryAttr sizes, const Axis &axis, int64_t absent) {
  auto size = sizes ? sizes.getAs<IntegerAttr>(axis.name) : nullptr;
  return size ? size.getInt() : absent;
}

/// Takes the fields that a CPU's and a GPU's schedules share.
template <typename Schedule>
static void takeTiles(Form &form, Schedule schedule) {
  for (Axis &axis : form.axes) {
    axis.task = sizeIn(schedule.getTask(), axis, 0);
    axis.block = sizeIn(schedule.getBlock(), axis, 0);
    axis.registers = sizeIn(schedule.getRegisters(), axis, 1);
    axis.aligned = placeIn(schedule.getAligned(), axis.name) >= 0;
  }
  form.sortAxes([&](int axis) {
    return std::pair(placeIn(schedule.getOrder(), form.axes[axis].name), 0);
  });
  form.width = schedule.getWidth();
  form.packed = schedule.getPacked();
}

void Form::takeSchedule(Attribute schedule) {
  if (auto forGpu = dyn_cast<ops::GpuScheduleAttr>(schedule)) {
    takeTiles(*this, forGpu);
    gpu = {forGpu.getTensorCores(), forGpu.getThroughShared(),
           forGpu.getStages()};
    return;
  }
  auto forCpu = cast<ops::ScheduleAttr>(schedule);
  takeTiles(*this, forCpu);
  for (Axis &axis : axes) {
    axis.toomCook = sizeIn(forCpu.getToomCook(), axis, 0);
    axis.lane = axis.inRegisters() ? placeIn(forCpu.getLanes(), axis.name) : -1;
  }
  if (ArrayAttr staged = forCpu.getStaged()) {
    auto names = staged.getAsValueRange<StringAttr>();
    for (auto [in, name] : llvm::zip(ins, inputNames))
      in.staged = llvm::is_contained(names, name);
    outs.front().staged = llvm::is_contained(names, outputName);
  }
  pairs = forCpu.getPairs();
  splitBorders = forCpu.getSplitBorders();
  stream = forCpu.getStream();
  prefetch = forCpu.getPrefetch();
  matching = forCpu.getMatching();
  strips = {forCpu.getStripVectors(), forCpu.getStripBytes(),
            forCpu.getBatchBytes()};
  nanoseconds = forCpu.getNanoseconds();
}

Attribute Form::scheduleAttr(MLIRContext *context) const {
  if (width == 0)
    return {};
  Builder builder(context);
  auto sizes = [&](int64_t Axis::*field, int64_t absent) {
    SmallVector<NamedAttribute> entries;
    for (const Axis &axis : axes)
      if (axis.*field != absent)
        entries.emplace_back(axis.name, builder.getI64IntegerAttr(axis.*field));
    return entries.empty() ? nullptr : builder.getDictionaryAttr(entries);
  };
  auto list = [&](ArrayRef<Attribute> names) {
    return names.empty() ? nullptr : builder.getArrayAttr(names);
  };
  SmallVector<Attribute> order, lanes, aligned, staged;
  for (const Axis &axis : axes) {
    order.push_back(axis.name);
    if (axis.aligned)
      aligned.push_back(axis.name);
    if (axis.inLanes()) {
      lanes.resize(std::max<size_t>(lanes.size(), axis.lane + 1));
      lanes[axis.lane] = axis.name;
    }
  }
  if (gpu)
    return ops::GpuScheduleAttr::get(
        context, width, list(order), sizes(&Axis::task, 0),
        sizes(&Axis::block, 0), sizes(&Axis::registers, 1), list(aligned),
        gpu->tensorCores, gpu->stages, packed, gpu->throughShared);

  llvm::erase(lanes, Attribute());
  for (auto [in, name] : llvm::zip(ins, inputNames))
    if (in.staged)
      staged.push_back(builder.getStringAttr(name));
  if (outs.front().staged)
    staged.push_back(builder.getStringAttr(outputName));
  return ops::ScheduleAttr::get(
      context, width, list(order), sizes(&Axis::task, 0),
      sizes(&Axis::block, 0), sizes(&Axis::registers, 1), list(lanes),
      list(aligned), sizes(&Axis::toomCook, 0), list(staged), packed, pairs,
      splitBorders, stream, prefetch, matching, strips.vectors, strips.bytes,
      strips.batchBytes, nanoseconds);
}

} // namespace opsmith::codegen
