#include "codegen/gpu/GlobalAccess.h"

#include "codegen/form/Activations.h"
#include "codegen/form/Conversions.h"
#include "codegen/gpu/Alignment.h"

#include <map>

using namespace mlir;

namespace opsmith::codegen::gpu {

Access shifted(Access access, ArrayRef<Index> origin) {
  for (Dim &dim : access.dims)
    for (auto [coefficient, coordinate] : llvm::zip(dim.coefficients, origin))
      dim.offset += coordinate * coefficient;
  return access;
}

GlobalAccess::GlobalAccess(ThreadBlock &block, const Access &whole,
                           ArrayRef<Index> origin, int64_t width)
    : block(block), access(shifted(whole, origin)), width(width),
      start(whole.base) {
  // What loops do not change is summed first, and so stays outside them.
  for (const Dim &dim : whole.dims)
    start += dim.offset * dim.stride;
  for (auto [axis, coordinate] : llvm::enumerate(origin)) {
    Index stride;
    for (const Dim &dim : whole.dims)
      stride += dim.stride * dim.coefficients[axis];
    start += coordinate * stride;
  }
}

Value GlobalAccess::has(const Point &point) {
  Value holds = block.always;
  for (const Dim &dim : access.dims)
    if (dim.isChecked())
      holds = block.both(
          holds, block.isBelow(dim.offset + shiftOf(dim, point), dim.size));
  return holds;
}

/// The first point of a run, which stands for all of it.
static const Point &firstOf(ArrayRef<SmallVector<int, 2>> run,
                            ArrayRef<Point> points) {
  return points[run.front().front()];
}

Value GlobalAccess::addressOf(const Point &point) {
  Index shift;
  for (const Dim &dim : access.dims)
    shift += dim.stride * shiftOf(dim, point);
  return block.globalAddress(access.buffer, start + shift);
}

/// Tells elements apart, and sorts neighbours in memory next to each other.
static Point sortKey(const Access &access, const Point &point) {
  Point key, shifts;
  Index distance;
  for (const Dim &dim : access.dims) {
    shifts.push_back(shiftOf(dim, point));
    if (dim.stride.isConstant())
      distance += dim.stride * shifts.back();
    else
      key.push_back(shifts.back());
  }
  key.push_back(distance.constant());
  key.append(shifts);
  return key;
}

/// Sorts the distinct elements by address, and takes the longest vector that
/// starts at each in turn. Elements 0 to 6 of an aligned row of float32 make
/// the runs [0 1 2 3], [4 5] and [6].
SmallVector<GlobalAccess::Group, 0>
GlobalAccess::findRuns(ArrayRef<Point> points) const {
  std::map<Point, SmallVector<int, 2>> named;
  for (auto [number, point] : llvm::enumerate(points))
    named[sortKey(access, point)].push_back(int(number));
  Run elements(llvm::make_second_range(named));
  Points sorted;
  for (const auto &numbers : elements)
    sorted.push_back(points[numbers.front()]);

  std::map<Point, Group> groups;
  for (size_t first = 0, length = 0; first < sorted.size(); first += length) {
    length = std::min<size_t>(width, llvm::bit_floor(sorted.size() - first));
    while (!isVector(access, ArrayRef(sorted).slice(first, length)))
      length /= 2;
    Point checked;
    for (const Dim &dim : access.dims)
      if (dim.isChecked())
        checked.push_back(shiftOf(dim, sorted[first]));
    groups[checked].emplace_back(ArrayRef(elements).slice(first, length));
  }
  return SmallVector<Group, 0>(llvm::make_second_range(groups));
}

Values GlobalAccess::read(ArrayRef<Point> points, Type type, TypedAttr fill) {
  IndexBuilder &builder = block.builder;
  Type stored = bufferOf(access.element).getElementType();
  Values values(points.size());
  for (const Group &group : findRuns(points)) {
    Values addresses, fills;
    for (const Run &run : group) {
      addresses.push_back(addressOf(firstOf(run, points)));
      fills.push_back(filledWith(
          builder, VectorType::get(int64_t(run.size()), stored), fill));
    }
    auto loadAll = [&] {
      Values loaded;
      for (auto [address, like] : llvm::zip(addresses, fills))
        loaded.push_back(block.load(like.getType(), address));
      return loaded;
    };
    Values vectors =
        block.choose(has(firstOf(group.front(), points)), loadAll, fills);
    for (auto [run, vector] : llvm::zip(group, vectors)) {
      Values elements =
          block.elementsOf(widen(builder, vector, access.element, type));
      for (auto [numbers, value] : llvm::zip(run, elements))
        for (int number : numbers)
          values[number] = value;
    }
  }
  return values;
}

void GlobalAccess::write(ArrayRef<Point> points, ValueRange values,
                         ArrayRef<Activate> epilogue) {
  IndexBuilder &builder = block.builder;
  for (const Group &group : findRuns(points)) {
    Values addresses, vectors;
    for (const Run &run : group) {
      Value vector = block.makeVector(llvm::map_to_vector(
          run, [&](const auto &numbers) { return values[numbers[0]]; }));
      vector = applyEpilogue(builder, epilogue, vector);
      vectors.push_back(narrow(builder, vector, access.element));
      addresses.push_back(addressOf(firstOf(run, points)));
    }
    block.when(has(firstOf(group.front(), points)), [&] {
      for (auto [vector, address] : llvm::zip(vectors, addresses))
        block.store(vector, address);
    });
  }
}

void writeResults(ThreadBlock &block, const Form &form, ArrayRef<Index> origin,
                  ArrayRef<Point> points, Values values) {
  if (form.init) {
    Values starts = GlobalAccess(block, *form.init, origin, form.width)
                        .read(points, form.computeType());
    for (auto [value, first] : llvm::zip(values, starts))
      value = arith::AddFOp::create(block.builder, first, value);
  }
  for (const Access &out : form.outs)
    GlobalAccess(block, out, origin, form.width)
        .write(points, values, form.epilogue);
}

} // namespace opsmith::codegen::gpu
