// The search for the box of a matrix product. Costs are in cycles of one
// multiprocessor.
//
// A box of 128 rows, 64 columns and 32 terms of float16 is computed by 4 warps,
// each with 64 x 32 results. An iteration copies one stage of (128 + 64) * 32
// elements to shared memory, and runs 128 matrix instructions of 16 x 8 x 16.
// The search starts from a few square boxes, and halves and doubles their axes.
#include "codegen/gpu/TensorCore.h"
#include "codegen/passes/AlignPhases.h"
#include "compiler/schedule/gpu/Common.h"
#include "compiler/schedule/gpu/Multiprocessor.h"
#include "compiler/schedule/gpu/Schedule.h"
#include "runtime/abi/GpuKernel.h"

using namespace mlir;

namespace opsmith::schedule::gpu {

using codegen::Form;
using codegen::gpu::cellSide;
using codegen::gpu::vectorBytes;

/// A block that took more shared memory would be alone on its multiprocessor,
/// with no other to work while it waits.
static constexpr int64_t usualSharedBytes = a100.sharedBytes / 2;
/// A block has a warp for each scheduler, and at most so many that two blocks
/// fit the register file.
static constexpr int64_t leastWarps = a100.schedulers,
                         mostWarps = int64_t(a100.residentWarps) / 2;
/// A thread would spill if its sums took more bytes of registers than this, or
/// if it kept the addresses of more copies in one iteration.
static constexpr int64_t mostSumBytes = 256, mostCopies = 32;
/// An iteration is unrolled, so it is at most this many instructions deep.
static constexpr int64_t mostSlices = 4;
/// A pack may be this many times the filter. Strides far beyond the taps would
/// make it mostly zeros.
static constexpr double mostPackGrowth = 8;
/// One task adds at most this many terms, since a longer sum loses accuracy.
static constexpr double longestSum = 32768;

// The rest estimate the code that codegen/gpu builds.

/// A row that is not aligned to whole vectors straddles this many more sectors.
static constexpr double straddledSectors = 0.75;
/// A copy from global memory takes this many instructions with its address and
/// checks, and holds the L1 cache for this many cycles.
static constexpr double instructionsPerCopy = 6, cyclesPerCopy = 2;
/// Split float32 operands take three matrix instructions in place of one, and
/// four additions after them. A cell takes a load, and three to split it.
static constexpr double mmasPerSplit = 3, instructionsPerSplitMma = 7,
                        instructionsPerSplitCell = 4;
/// The units of a multiprocessor overlap this share of their work.
static constexpr double overlap = 0.75;
/// A block takes this long to start and to end, whatever its size.
static constexpr double blockCycles = 200;
/// A result is written to shared memory and read back, as a float32.
static constexpr double sharedBytesPerResult = 2 * sizeof(float);
/// A store of results takes this long with its epilogue, and each of its
/// sectors as long as this many that are read.
static constexpr double cyclesPerStore = 8, readsPerWrite = 2;
/// Nothing hides two of a block's waits for memory: for its first stage, and
/// for its results.
static constexpr double exposedWaits = 2;
/// This share of a block's work falls between its waits, not under them.
static constexpr double workBetweenWaits = 0.5;

Role roleOf(const Form &form, int axis) {
  if (form.axes[axis].summed)
    return Role::Term;
  if (!form.ins[1].uses(axis))
    return Role::Row;
  return form.ins[0].uses(axis) ? Role::Batch : Role::Column;
}

namespace {

/// A box, with the choices that follow from it.
struct Plan {
  Sizes box;
  /// The sides of the box as a matrix product, and of one warp's part.
  int64_t rows = 0, columns = 0, depth = 0, warpRows = 0, warpColumns = 0;
  int64_t warps = 1, stages = 2, stageBytes = 0;
  /// The cycles are those of the whole product, and infinite if it cannot run.
  double iterationsPerTask = 0, cycles = INFINITY;
};

class ProductSearch {
public:
  ProductSearch(const Form &form, const Limits &limits);

  bool isWorthwhile() const;
  Plan search() const;
  /// `scheduled` has the same axes as the form, whose phases may be aligned.
  void writeTo(Form &scheduled, const Plan &plan) const;

private:
  /// What it takes to move an operand's part of a box. A request is one
  /// instruction of one warp.
  struct Traffic {
    double sectors, requests;
  };

  int64_t sizeOf(const Sizes &box, Role role) const;
  AxisList axesOf(Role role) const;
  void grow(Sizes &box, Role role, int64_t size, const Sizes &limit) const;
  Traffic trafficOf(int operand, const Sizes &box, int64_t points) const;
  double iterationsOf(const Sizes &box) const;
  int64_t mostWarpSums() const;
  void divideAmongWarps(Plan &plan) const;
  double iterationCycles(const Plan &plan, Traffic inputs) const;
  double endingCycles(const Plan &plan) const;
  void chooseParts(Plan &plan, double iteration, double ending) const;
  Plan evaluate(const Sizes &box) const;
  Plan improve(Plan best) const;

  const Limits &limits;
  LoopNest nest;
  codegen::gpu::TensorCore core;
  int64_t bytes;
  bool packs;
  SmallVector<Role> roles;
  /// How many elements of each operand one instruction can take.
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

/// The axes of one role, from the one that the passes put first within a tile.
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
    return {double(points * bytes) / a100.sectorBytes,
            double(points * bytes) / double(vectorBytes * warpThreads)};
  // A row is a stretch of memory that the box covers without missing a sector.
  Sizes inside = box, row(box.size(), 1);
  for (auto [size, extent] : llvm::zip(inside, nest.extents))
    size = std::min(size, extent);
  auto span = double(bytes);
  for (int axis : operand.fastest) {
    double stride = double(operand.strides[axis]) * double(bytes);
    if (stride > std::max(span, a100.sectorBytes))
      break;
    span += stride * double(inside[axis] - 1);
    row[axis] = inside[axis];
  }
  int64_t vector = vectors[number];
  if (vector > 1)
    vector = std::min(vector, box[operand.fastest[0]]);
  double misfit = vector * bytes == vectorBytes ? 0 : straddledSectors;
  return {operand.elements(inside) / operand.elements(row) *
              std::max(span / a100.sectorBytes + misfit, 1.0),
          double(points) / double(vector * warpThreads)};
}

/// The iterations of an average box. Its loops skip the taps that its phase
/// does not have.
double ProductSearch::iterationsOf(const Sizes &box) const {
  double iterations = countBoxes(nest, box, true);
  for (const Operand::Subscript &dim : nest.operands[1].subscripts) {
    double points = 1;
    bool isSkipped = dim.checked && dim.terms.size() > 1;
    for (int axis : llvm::make_first_range(dim.terms)) {
      points *= double(nest.extents[axis]);
      isSkipped &= box[axis] == 1;
    }
    if (isSkipped)
      iterations *= std::min(double(dim.size) / points, 1.0);
  }
  return iterations;
}

int64_t ProductSearch::mostWarpSums() const {
  // Split operands and their products take as many registers as the sums.
  return warpThreads * mostSumBytes / nest.laneBytes / (core.splits ? 2 : 1);
}

/// Halves the longer side of a warp's part until there are enough warps, and
/// the sums of each fit its registers. A square part reads the fewest cells.
void ProductSearch::divideAmongWarps(Plan &plan) const {
  plan.warpRows = plan.rows;
  plan.warpColumns = plan.columns;
  for (; plan.warps < leastWarps ||
         plan.warpRows * plan.warpColumns > mostWarpSums();
       plan.warps *= 2) {
    bool canHalveRows = plan.warpRows > core.rows;
    if (plan.warpColumns > cellSide &&
        (plan.warpColumns >= plan.warpRows || !canHalveRows))
      plan.warpColumns /= 2;
    else if (canHalveRows)
      plan.warpRows /= 2;
    else
      break;
  }
}

/// The time of one iteration of one block, if it never waits for memory.
double ProductSearch::iterationCycles(const Plan &plan, Traffic inputs) const {
  double mmas = double(plan.rows * plan.columns * plan.depth) /
                double(core.rows * cellSide * core.depth);
  // Each cell that a warp reads takes one cycle of shared memory.
  double cells = double(plan.warps * (plan.warpRows + plan.warpColumns) *
                        plan.depth * bytes) /
                 a100.sharedBytesPerCycle;
  double instructions = instructionsPerCopy * inputs.requests +
                        (core.splits ? instructionsPerSplitMma * mmas +
                                           instructionsPerSplitCell * cells
                                     : mmas + cells);
  auto schedulers = double(std::min(plan.warps, a100.schedulers));

  double tensorCores =
      mmas * (core.splits ? mmasPerSplit : 1) * a100.mmaCycles / schedulers;
  double issue = instructions / schedulers;
  double sharedPath =
      cells + double(plan.stageBytes) / a100.sharedBytesPerCycle +
      cyclesPerCopy * inputs.requests +
      inputs.sectors * a100.sectorBytes / a100.sharedBytesPerCycle;
  double secondCache = inputs.sectors * a100.sectorCycles;
  std::array units{tensorCores, issue, sharedPath, secondCache};
  return overlap * *llvm::max_element(units) +
         (1 - overlap) * llvm::sum_of(units) + a100.barrierCycles;
}

/// The time of a block outside its loop, most of which writes its results.
double ProductSearch::endingCycles(const Plan &plan) const {
  int64_t results = plan.rows * plan.columns;
  Traffic out = trafficOf(2, plan.box, results);
  return blockCycles +
         double(results) * sharedBytesPerResult / a100.sharedBytesPerCycle +
         cyclesPerStore * out.requests +
         readsPerWrite * out.sectors * a100.sectorCycles;
}

/// Tries the sum whole, and cut into enough parts to give each multiprocessor
/// one block or two. Keeps the fastest in `plan`.
void ProductSearch::chooseParts(Plan &plan, double iteration,
                                double ending) const {
  auto cores = double(limits.target.getCores());
  double boxes = countBoxes(nest, plan.box, false),
         iterations = iterationsOf(plan.box);
  int64_t resultBytes = plan.rows * plan.columns * nest.laneBytes;
  // The results take the place of the stages in shared memory.
  int64_t sharedBytes = std::max(plan.stages * plan.stageBytes, resultBytes);
  double residentBlocks =
      std::clamp(std::floor(double(a100.sharedBytes) / double(sharedBytes)),
                 1.0, a100.residentWarps / double(plan.warps));
  double partBytes = boxes * double(resultBytes);
  double leastParts = std::ceil(iterations * double(plan.depth) / longestSum);
  for (double wanted : {1.0, cores / boxes, 2 * cores / boxes}) {
    double parts =
        std::clamp(std::floor(wanted), leastParts, std::ceil(iterations));
    if (parts > leastParts && parts * partBytes > limits.workspaceBytes)
      continue;
    double blocksPerCore = std::ceil(boxes * parts / cores);
    double ownIterations = iterations / parts;
    double work = ownIterations * iteration + ending;
    // All stages but one are on their way at once.
    double waits = a100.latencyCycles *
                   (exposedWaits + ownIterations / double(plan.stages - 1));
    // Blocks that share a multiprocessor work in turn, but wait together.
    double cycles =
        std::max(blocksPerCore * work + exposedWaits * a100.latencyCycles,
                 std::ceil(blocksPerCore / residentBlocks) *
                     (waits + work * workBetweenWaits));
    // A second launch reads the parts and adds them.
    if (parts > 1)
      cycles += a100.launchCycles + parts * partBytes / a100.sectorBytes *
                                        a100.sectorCycles / cores;
    if (cycles < plan.cycles) {
      plan.cycles = cycles;
      plan.iterationsPerTask =
          std::ceil(countBoxes(nest, plan.box, true) / parts);
    }
  }
}

Plan ProductSearch::evaluate(const Sizes &box) const {
  Plan plan{.box = box,
            .rows = sizeOf(box, Role::Row),
            .columns = sizeOf(box, Role::Column),
            .depth = sizeOf(box, Role::Term)};
  plan.stageBytes = (plan.rows + plan.columns) * plan.depth * bytes;
  plan.stages = 3 * plan.stageBytes <= usualSharedBytes ? 3 : 2;
  if (plan.rows < core.rows || plan.columns < cellSide ||
      plan.depth < core.depth || plan.depth > mostSlices * core.depth ||
      plan.stages * plan.stageBytes > usualSharedBytes ||
      plan.rows * plan.columns > mostWarpSums() * mostWarps)
    return {};
  divideAmongWarps(plan);

  Traffic lhs = trafficOf(0, box, plan.rows * plan.depth);
  Traffic rhs = trafficOf(1, box, plan.columns * plan.depth);
  Traffic inputs{lhs.sectors + rhs.sectors, lhs.requests + rhs.requests};
  if (inputs.requests > double(mostCopies * plan.warps))
    return {};
  chooseParts(plan, iterationCycles(plan, inputs), endingCycles(plan));
  return plan;
}

/// Halves one axis, doubles one, or both, for as long as that gains.
Plan ProductSearch::improve(Plan best) const {
  // The axis -1 stands for none.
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

/// Starts from boxes that take in phases and taps, and from boxes that leave
/// them to the loops, which can skip the missing taps.
Plan ProductSearch::search() const {
  constexpr std::array<int64_t, 2> firstSides{32, 64};
  Sizes endless(nest.rank(), INT64_MAX), withoutPhases = nest.extents;
  for (const Operand::Subscript &dim : nest.operands[1].subscripts)
    for (int axis : llvm::make_first_range(dim.terms))
      if (dim.checked)
        withoutPhases[axis] = 1;
  Plan best;
  for (int64_t side : firstSides)
    for (const Sizes &limit : {nest.extents, withoutPhases}) {
      Sizes box(nest.rank(), 1);
      for (auto [role, least, usual] :
           {std::tuple(Role::Row, core.rows, side),
            std::tuple(Role::Column, cellSide, side),
            std::tuple(Role::Term, core.depth, 2 * core.depth)}) {
        grow(box, role, usual, limit);
        // One instruction must fit, even if that overhangs the extents.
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

  // The sum is cut by the extents that it has once its phases are aligned.
  Form aligned = nest.form;
  for (auto [number, axis] : llvm::enumerate(aligned.axes)) {
    (axis.summed ? axis.block : axis.task) = plan.box[number];
    axis.registers = warp[number];
  }
  aligned.permuteAxes(order);
  splitSum(aligned, LoopNest(aligned, limits.target), limits,
           plan.iterationsPerTask);
  scheduled.permuteAxes(order);
  for (auto [axis, chosen] : llvm::zip(scheduled.axes, aligned.axes)) {
    codegen::Index extent = axis.extent;
    axis = chosen;
    axis.extent = extent;
  }
  scheduled.width = aligned.width;
  scheduled.gpu = {.tensorCores = true, .stages = plan.stages};
  scheduled.packed = packs;
}

bool scheduleProduct(Form &form, const Limits &limits) {
  if (form.combiner != ops::Combiner::Fma)
    return false;
  // The first variant is the form itself, and each other aligns one more phase.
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
