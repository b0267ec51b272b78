// The search for the box of a matrix product. Costs are in cycles of one
// multiprocessor, at the published rates of an A100.
#include "codegen/gpu/TensorCore.h"
#include "codegen/passes/AlignPhases.h"
#include "compiler/schedule/gpu/Common.h"
#include "compiler/schedule/gpu/Schedule.h"
#include "runtime/abi/GpuKernel.h"

using namespace mlir;

namespace opsmith::schedule::gpu {

using codegen::Form;
using codegen::gpu::cellSide;
using codegen::gpu::vectorBytes;

static constexpr double sectorBytes = 32, sharedBytesPerCycle = 128,
                        cyclesPerSector = 1, latencyCycles = 600,
                        launchCycles = 4000;
/// A block that takes more shared memory would be alone on its multiprocessor.
static constexpr int64_t usualSharedBytes = 72 << 10;
/// For one thread. More would spill.
static constexpr int64_t mostSumBytes = 256, mostCopies = 32;
static constexpr double mostPackGrowth = 8;
/// A longer running sum would lose accuracy.
static constexpr double longestSum = 32768;

Role roleOf(const Form &form, int axis) {
  if (form.axes[axis].summed)
    return Role::Term;
  if (!form.ins[1].uses(axis))
    return Role::Row;
  return form.ins[0].uses(axis) ? Role::Batch : Role::Column;
}

namespace {

struct Plan {
  Sizes box;
  int64_t warpRows = 0, warpColumns = 0;
  bool prefetch = false;
  double stepsPerTask = 0, cycles = INFINITY;
};

class ProductSearch {
public:
  ProductSearch(const Form &form, const Limits &limits);

  bool isWorthwhile() const;
  Plan search() const;
  /// `scheduled` has the same axes as the form, whose phases may be aligned.
  void writeTo(Form &scheduled, const Plan &plan) const;

private:
  /// Sectors, and a warp's requests, to move an operand's part of a box.
  struct Traffic {
    double sectors, requests;
  };

  int64_t sizeOf(const Sizes &box, Role role) const;
  AxisList axesOf(Role role) const;
  void grow(Sizes &box, Role role, int64_t size, const Sizes &limit) const;
  Traffic trafficOf(int operand, const Sizes &box, int64_t points) const;
  double stepsOf(const Sizes &box) const;
  Plan evaluate(const Sizes &box) const;
  Plan improve(Plan best) const;

  const Limits &limits;
  LoopNest nest;
  codegen::gpu::TensorCore core;
  int64_t bytes;
  bool packs;
  SmallVector<Role> roles;
  /// For each operand.
  Sizes vectors;
};

} // namespace

ProductSearch::ProductSearch(const Form &form, const Limits &limits)
    : limits(limits), nest(form, limits.target),
      core(form.ins[0].element, limits.allowsTf32),
      bytes(form.ins[0].elementBytes()) {
  auto weights = form.ins[1].buffer.getDefiningOp<ops::BufferOp>();
  double points = 1;
  for (int axis : llvm::seq(form.rank())) {
    roles.push_back(roleOf(form, axis));
    points *= form.ins[1].uses(axis) ? double(nest.extents[axis]) : 1;
  }
  // Strides far beyond the taps would make the copy mostly zeros.
  packs = weights && weights.getWeights() && weights.getConstant() &&
          points * double(bytes) <= mostPackGrowth * nest.operands[1].bytes;
  for (const Operand &operand : nest.operands)
    vectors.push_back(vectorOf(nest, operand));
}

int64_t ProductSearch::sizeOf(const Sizes &box, Role role) const {
  codegen::Index size = 1;
  for (auto [each, extent] : llvm::zip(roles, box))
    if (each == role)
      size *= extent;
  return size.constant();
}

bool ProductSearch::isWorthwhile() const {
  return std::min({sizeOf(nest.extents, Role::Row),
                   sizeOf(nest.extents, Role::Column),
                   sizeOf(nest.extents, Role::Term)}) >= cellSide;
}

/// From the one that the passes put first within a tile.
AxisList ProductSearch::axesOf(Role role) const {
  const Operand &lhs = nest.operands[0], &rhs = nest.operands[1];
  bool followsLhs = role == Role::Row;
  if (role == Role::Term)
    followsLhs = packs || (vectors[0] > 1 && roles[lhs.fastest[0]] == role);
  AxisList axes = axesAlong(nest, followsLhs ? lhs : packs ? nest.out() : rhs);
  llvm::erase_if(axes, [&](int axis) { return roles[axis] != role; });
  return axes;
}

/// Doubles one side of a box up to `size`, or until it has covered `limit`.
void ProductSearch::grow(Sizes &box, Role role, int64_t size,
                         const Sizes &limit) const {
  for (int axis : axesOf(role))
    while (box[axis] < limit[axis] && sizeOf(box, role) < size)
      box[axis] *= 2;
}

ProductSearch::Traffic ProductSearch::trafficOf(int number, const Sizes &box,
                                                int64_t points) const {
  const Operand &operand = nest.operands[number];
  if (number == 1 && packs)
    return {double(points * bytes) / sectorBytes,
            double(points * bytes) / double(vectorBytes * warpThreads)};
  // Axes that leave no whole sector out make one row.
  Sizes inside = box, row(box.size(), 1);
  for (auto [size, extent] : llvm::zip(inside, nest.extents))
    size = std::min(size, extent);
  auto span = double(bytes);
  for (int axis : operand.fastest) {
    double stride = double(operand.strides[axis]) * double(bytes);
    if (stride > std::max(span, sectorBytes))
      break;
    span += stride * double(inside[axis] - 1);
    row[axis] = inside[axis];
  }
  int64_t vector = vectors[number];
  if (vector > 1)
    vector = std::min(vector, box[operand.fastest[0]]);
  double misfit = vector * bytes == vectorBytes ? 0 : 0.75;
  return {operand.elements(inside) / operand.elements(row) *
              std::max(span / sectorBytes + misfit, 1.0),
          double(points) / double(vector * warpThreads)};
}

/// Loops skip the taps that a block's phase does not have.
double ProductSearch::stepsOf(const Sizes &box) const {
  double steps = countBoxes(nest, box, true);
  for (const Operand::Subscript &dim : nest.operands[1].subscripts) {
    double points = 1;
    bool isSkipped = dim.checked && dim.terms.size() > 1;
    for (int axis : llvm::make_first_range(dim.terms)) {
      points *= double(nest.extents[axis]);
      isSkipped &= box[axis] == 1;
    }
    if (isSkipped)
      steps *= std::min(double(dim.size) / points, 1.0);
  }
  return steps;
}

Plan ProductSearch::evaluate(const Sizes &box) const {
  constexpr int64_t leastWarps = 4, mostWarps = 8;
  int64_t rows = sizeOf(box, Role::Row), columns = sizeOf(box, Role::Column),
          depth = sizeOf(box, Role::Term);
  int64_t stageBytes = (rows + columns) * depth * bytes;
  // Split operands and their products take as many registers as the sums.
  int64_t mostWarpSums =
      warpThreads * mostSumBytes / nest.laneBytes / (core.splits ? 2 : 1);
  if (rows < core.rows || columns < cellSide || depth < core.depth ||
      depth > 4 * core.depth || 2 * stageBytes > usualSharedBytes ||
      rows * columns > mostWarpSums * mostWarps)
    return {};

  Plan plan{box, rows, columns, 3 * stageBytes <= usualSharedBytes};
  int64_t warps = 1;
  for (; warps < leastWarps || plan.warpRows * plan.warpColumns > mostWarpSums;
       warps *= 2) {
    bool canHalveRows = plan.warpRows > core.rows;
    if (plan.warpColumns > cellSide &&
        (plan.warpColumns >= plan.warpRows || !canHalveRows))
      plan.warpColumns /= 2;
    else if (canHalveRows)
      plan.warpRows /= 2;
    else
      break;
  }
  Traffic lhs = trafficOf(0, box, rows * depth);
  Traffic rhs = trafficOf(1, box, columns * depth);
  Traffic out = trafficOf(2, box, rows * columns);
  double requests = lhs.requests + rhs.requests;
  if (requests > double(mostCopies * warps))
    return {};

  // Four tensor cores, four schedulers, the path through shared memory and the
  // second cache work at once, but never overlap fully.
  double instructions = double(rows * columns * depth) /
                        double(core.rows * cellSide * core.depth);
  double sectors = lhs.sectors + rhs.sectors;
  double cells =
      double(warps * (plan.warpRows + plan.warpColumns) * depth * bytes) /
      sharedBytesPerCycle;
  double issued = 6 * requests + (core.splits ? 7 * instructions + 4 * cells
                                              : instructions + cells);
  auto busy = double(std::min(warps, leastWarps));
  std::array<double, 4> units{instructions * (core.splits ? 24 : 8) / busy,
                              issued / busy,
                              cells + double(stageBytes) / sharedBytesPerCycle +
                                  2 * requests + sectors / 4,
                              sectors * cyclesPerSector};
  double busiest = *llvm::max_element(units);
  double step = 0.75 * busiest + 0.25 * llvm::sum_of(units) + 30;
  double ending = 200 + double(rows * columns) / 16 + 8 * out.requests +
                  2 * out.sectors * cyclesPerSector;

  auto cores = double(limits.target.getCores());
  double boxes = countBoxes(nest, box, false), steps = stepsOf(box);
  double resident = std::clamp(
      std::floor(2.0 * usualSharedBytes /
                 double(std::max((plan.prefetch ? 3 : 2) * stageBytes,
                                 rows * columns * nest.laneBytes))),
      1.0, 16.0 / double(warps));
  double partBytes = boxes * double(rows * columns * nest.laneBytes);
  double leastParts = std::ceil(steps * double(depth) / longestSum);
  for (double wanted : {1.0, cores / boxes, 2 * cores / boxes}) {
    double parts = std::clamp(std::floor(wanted), leastParts, std::ceil(steps));
    if (parts > leastParts && parts * partBytes > limits.workspaceBytes)
      continue;
    // Blocks that share a multiprocessor hide each other's waits.
    double rounds = std::ceil(boxes * parts / cores), own = steps / parts;
    double waits = latencyCycles * (2 + own / (plan.prefetch ? 2 : 1));
    double work = own * step + ending;
    double cycles = std::max(rounds * work + 2 * latencyCycles,
                             std::ceil(rounds / resident) * (waits + work / 2));
    if (parts > 1)
      cycles += launchCycles + parts * partBytes / sectorBytes / cores;
    if (cycles < plan.cycles) {
      plan.cycles = cycles;
      plan.stepsPerTask = std::ceil(countBoxes(nest, box, true) / parts);
    }
  }
  return plan;
}

/// Halves one axis, doubles one, or both, for as long as that gains.
Plan ProductSearch::improve(Plan best) const {
  for (double before = INFINITY; best.cycles < before;) {
    before = best.cycles;
    Sizes box = best.box;
    for (int halved : llvm::seq(-1, nest.rank()))
      for (int doubled : llvm::seq(-1, nest.rank())) {
        if (halved == doubled || (halved >= 0 && box[halved] == 1) ||
            (doubled >= 0 && (roles[doubled] == Role::Batch ||
                              box[doubled] >= nest.extents[doubled])))
          continue;
        Sizes trial = box;
        if (halved >= 0)
          trial[halved] /= 2;
        if (doubled >= 0)
          trial[doubled] *= 2;
        if (Plan plan = evaluate(trial); plan.cycles < best.cycles)
          best = plan;
      }
  }
  return best;
}

Plan ProductSearch::search() const {
  Sizes endless(nest.rank(), INT64_MAX), withoutPhases = nest.extents;
  for (const Operand::Subscript &dim : nest.operands[1].subscripts)
    for (int axis : llvm::make_first_range(dim.terms))
      if (dim.checked)
        withoutPhases[axis] = 1;
  Plan best;
  for (int64_t side : {32, 64})
    for (const Sizes &limit : {nest.extents, withoutPhases}) {
      Sizes box(nest.rank(), 1);
      for (auto [role, least, usual] :
           {std::tuple(Role::Row, core.rows, side),
            std::tuple(Role::Column, cellSide, side),
            std::tuple(Role::Term, core.depth, 2 * core.depth)}) {
        grow(box, role, usual, limit);
        grow(box, role, least, nest.extents);
        grow(box, role, least, endless);
      }
      if (Plan plan = improve(evaluate(box)); plan.cycles < best.cycles)
        best = plan;
    }
  return best;
}

void ProductSearch::writeTo(Form &scheduled, const Plan &plan) const {
  Sizes warp(nest.rank(), 1);
  grow(warp, Role::Row, plan.warpRows, plan.box);
  grow(warp, Role::Column, plan.warpColumns, plan.box);
  // Blocks that read the same rows run together.
  AxisList order;
  for (Role role : {Role::Row, Role::Batch, Role::Column, Role::Term})
    llvm::append_range(order, llvm::reverse(axesOf(role)));

  // Blocks and parts count on the aligned extents.
  Form aligned = nest.form;
  for (auto [number, axis] : llvm::enumerate(aligned.axes)) {
    (axis.summed ? axis.block : axis.task) = plan.box[number];
    axis.registers = warp[number];
  }
  aligned.permuteAxes(order);
  splitSum(aligned, LoopNest(aligned, limits.target), limits,
           plan.stepsPerTask);
  scheduled.permuteAxes(order);
  for (auto [axis, chosen] : llvm::zip(scheduled.axes, aligned.axes)) {
    codegen::Index extent = axis.extent;
    axis = chosen;
    axis.extent = extent;
  }
  scheduled.width = aligned.width;
  scheduled.gpu = {.tensorCores = true, .stages = plan.prefetch ? 3 : 2};
  scheduled.packed = packs;
}

bool scheduleProduct(Form &form, const Limits &limits) {
  if (form.combiner != ops::Combiner::Fma)
    return false;
  // The form as it is, and with one more phase aligned in each.
  SmallVector<Form, 0> variants{form};
  variants[0].width = vectorBytes / form.ins[0].elementBytes();
  if (!ProductSearch(variants[0], limits).isWorthwhile())
    return false;
  for (int axis : llvm::seq(form.rank()))
    if (Form next = variants.back(); codegen::alignPhase(next, axis)) {
      next.axes[axis].aligned = true;
      variants.push_back(next);
    }
  Plan best;
  const Form *chosen = nullptr;
  for (const Form &variant : variants)
    if (Plan plan = ProductSearch(variant, limits).search();
        plan.cycles < best.cycles) {
      best = plan;
      chosen = &variant;
    }
  if (chosen)
    ProductSearch(*chosen, limits).writeTo(form, best);
  return chosen != nullptr;
}

} // namespace opsmith::schedule::gpu
