// The half of TileAccess that works out which elements lie together.
#include "codegen/cpu/vector/TileAccess.h"

using namespace mlir;

namespace opsmith::codegen {

SmallVector<int> pointSteps(const Form &form) {
  SmallVector<int> steps(form.rank() + 1);
  int &count = steps.back() = 1;
  for (int axis = form.rank() - 1; axis >= 0; --axis) {
    steps[axis] = count;
    count *= int(form.axes[axis].registers);
  }
  return steps;
}

static bool isSettled(const Dim &dim) {
  return dim.offset.isConstant() && dim.size.isConstant();
}

bool TileAccess::passesConstantChecks(ArrayRef<int64_t> deltas) const {
  for (auto [dim, delta] : llvm::zip(access.dims, deltas)) {
    int64_t index = dim.offset.constant() + delta;
    if (dim.isChecked() && isSettled(dim) &&
        (index < 0 || index >= dim.size.constant()))
      return false;
  }
  return true;
}

void TileAccess::findElements(const Form &form) {
  // List the points along the axes that matter, and map all points to those.
  SmallVector<int> steps = pointSteps(form);
  SmallVector<Element, 0> all(1);
  all.front().deltas.resize(access.dims.size());
  elementOfPoint = {0};
  elementOfPoint.reserve(steps.back());
  for (int axis = form.rank() - 1; axis >= 0; --axis) {
    size_t known = access.uses(axis) ? all.size() : 0;
    size_t points = elementOfPoint.size();
    all.reserve(all.size() * form.axes[axis].registers);
    for (int step = 1; step < form.axes[axis].registers; ++step) {
      for (size_t point = 0; point < points; ++point)
        elementOfPoint.push_back(elementOfPoint[point] + step * int(known));
      for (size_t old = 0; old < known; ++old) {
        Element &element = all.emplace_back(all[old]);
        element.point += step * steps[axis];
        for (auto [delta, dim] : llvm::zip(element.deltas, access.dims))
          delta += step * dim.coefficients[axis];
      }
    }
  }

  deltaRanges.assign(access.dims.size(), {0, 0});
  SmallVector<SmallVector<int64_t, 4>> groups;
  SmallVector<int> order;
  for (auto [number, element] : llvm::enumerate(all)) {
    SmallVector<int64_t, 4> open;
    for (auto [delta, dim, range] :
         llvm::zip(element.deltas, access.dims, deltaRanges)) {
      range = {std::min(range.first, delta), std::max(range.second, delta)};
      if (dim.stride.isConstant())
        element.address += delta * dim.stride.constant();
      else
        open.push_back(delta);
    }
    element.group = int(llvm::find(groups, open) - groups.begin());
    if (element.group == int(groups.size()))
      groups.push_back(open);
    if (passesConstantChecks(element.deltas))
      order.push_back(int(number));
  }
  llvm::sort(order, [&](int lhs, int rhs) {
    return std::tie(all[lhs].group, all[lhs].address, all[lhs].deltas) <
           std::tie(all[rhs].group, all[rhs].address, all[rhs].deltas);
  });

  SmallVector<int> ids(all.size(), anyElement);
  elements.reserve(order.size());
  for (int number : order) {
    if (elements.empty() || elements.back().deltas != all[number].deltas)
      elements.push_back(all[number]);
    ids[number] = int(elements.size()) - 1;
  }
  for (int &id : elementOfPoint)
    id = ids[id] == anyElement ? outside() : ids[id];
  for (Dim &dim : access.dims)
    if (isSettled(dim))
      dim.checksLow = dim.checksHigh = false;
}

Lanes TileAccess::elementsAt(const Points &vector) const {
  Lanes lanes = vector;
  for (int &lane : lanes)
    if (lane != anyElement)
      lane = elementOfPoint[lane];
  return lanes;
}

int TileAccess::identify(const Points &vector) {
  return identities.try_emplace(elementsAt(vector), identities.size())
      .first->second;
}

bool TileAccess::isOutside(const Points &vector) const {
  return llvm::none_of(elementsAt(vector),
                       [&](int id) { return isElement(id); });
}

std::optional<double> TileAccess::constantAt(const Points &vector) const {
  auto table = access.buffer.getDefiningOp<ops::TableOp>();
  if (!table)
    return std::nullopt;
  return table.getValues()[origin.constant() +
                           elements[elementOfPoint[vector.front()]].address];
}

/// Whether one load or store puts each element in its lane.
bool TileAccess::isRun(ArrayRef<int> lanes) const {
  std::optional<std::pair<int, int64_t>> start;
  for (auto [lane, id] : llvm::enumerate(lanes)) {
    if (!isElement(id))
      continue;
    std::pair own(elements[id].group, elements[id].address - int64_t(lane));
    if (own != start.value_or(own))
      return false;
    start = own;
  }
  return true;
}

/// The length of the short run that the lanes repeat, or 0.
int TileAccess::periodOf(const Lanes &lanes) const {
  for (auto [number, dim] : llvm::enumerate(access.dims))
    if (dim.isChecked() && !isClampable(number, lanes))
      return 0;
  for (size_t period = 1; period < lanes.size(); period *= 2) {
    ArrayRef<int> head = ArrayRef(lanes).take_front(period);
    if (!llvm::all_of(head, [&](int id) { return isElement(id); }) ||
        !isRun(head))
      return 0;
    if (llvm::all_of(llvm::seq(lanes.size()), [&](size_t lane) {
          return lanes[lane] == anyElement ||
                 lanes[lane] == head[lane % period];
        }))
      return int(period);
  }
  return 0;
}

/// Covers the elements of `vectors` with few runs.
SmallVector<Lanes> TileAccess::runsOf(ArrayRef<Lanes> vectors) const {
  SmallVector<int> ids;
  for (const Lanes &lanes : vectors)
    llvm::copy_if(lanes, std::back_inserter(ids),
                  [&](int id) { return isElement(id); });
  llvm::sort(ids);
  ids.erase(llvm::unique(ids), ids.end());

  int64_t width = valueType.getNumElements();
  auto distance = [&](size_t from, size_t to) {
    const Element &first = elements[ids[from]], &last = elements[ids[to]];
    return first.group == last.group ? last.address - first.address : width;
  };
  SmallVector<Lanes> runs;
  size_t start = 0;
  for (size_t next = 0; next < ids.size(); ++next) {
    // A run spans a gap only if that does not tear the row after the gap.
    int64_t gap = next == 0 ? 0 : distance(next - 1, next);
    size_t end = next;
    while (gap > 1 && end + 1 < ids.size() && distance(end, end + 1) == 1)
      ++end;
    if (gap == 0 || distance(start, end) >= width) {
      runs.emplace_back(width, anyElement);
      start = next;
    }
    runs.back()[distance(start, next)] = ids[next];
  }
  return runs;
}

SmallVector<Points> TileAccess::runsInMemory() const {
  SmallVector<Lanes> runs = runsOf(llvm::to_vector<16>(llvm::seq(outside())));
  for (Lanes &run : runs)
    for (int &lane : run)
      if (lane != anyElement)
        lane = elements[lane].point;
  return runs;
}

} // namespace opsmith::codegen
