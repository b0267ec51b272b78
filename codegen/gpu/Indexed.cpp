// Gathers and scatters. A block writes one slab, a range of the positions in
// one plane of the output.
//
// If several sources of a scatter name one position, the last must win. So the
// block finds the greatest source of each position in shared memory, and then
// gathers. For the slab of positions 4 to 7:
//
//     indices  [5, 0, 7, 5]
//     winners  [-1, 3, -1, 2]
//     output   [0, x[3], 0, x[2]]
#include "codegen/gpu/Boxes.h"
#include "codegen/gpu/GlobalAccess.h"
#include "codegen/gpu/Lowerings.h"
#include "runtime/abi/GpuKernel.h"

using namespace mlir;

namespace opsmith::codegen::gpu {

/// The threads of a block loop over a slab that has more runs than this.
static constexpr int64_t mostThreads = 256;
/// A note has a word for each end of a chunk's reach.
static constexpr int64_t ends = 2;

static ArrayRef<Dim> spatialDims(const Access &access) {
  return ArrayRef(access.dims).drop_front(2);
}

static Index positionsIn(const Access &access) {
  Index positions = 1;
  for (const Dim &dim : spatialDims(access))
    positions *= dim.size;
  return positions;
}

/// A Plane multiplies a position by the last stride, and only then jumps back.
/// If the plane is transposed, that product is far beyond any address in it.
static bool hasNarrowPlanes(const Form &form) {
  auto fits = [](const Access &tensor) {
    int64_t stride =
        std::abs(tensor.dims.back().stride.constantOr(narrowLimit));
    return (positionsIn(tensor) * max(Index(stride), 1))
               .constantOr(narrowLimit) < narrowLimit;
  };
  return hasNarrowIndices(form) && llvm::all_of(form.ins, fits) &&
         llvm::all_of(form.outs, fits);
}

namespace {

/// One (batch, channel) plane of a tensor, by row-major position. A position
/// outside it reads as zero and is not written.
class Plane {
public:
  Plane(ThreadBlock &block, const Access &tensor, Index number, int64_t width);

  /// `count` positions from `first`, each `distance` after the one before.
  Values read(Index first, int64_t count = 1, int64_t distance = 1);
  void write(Index first, ValueRange values);

  const Index positions;

private:
  /// Calls `visit` on pieces of a list of positions, in order.
  void forEachPiece(Index first, int64_t count, int64_t distance,
                    function_ref<void(GlobalAccess, ArrayRef<Point>)> visit);

  ThreadBlock &block;
  int64_t width;
  Access row;
  /// Pairs of a period and a jump, for planes that are not evenly spaced. Rows
  /// of 5 that start 8 apart have (5, 3): position p is at `p + p / 5 * 3`.
  SmallVector<std::pair<Index, Index>> jumps;
};

class IndexedMove {
public:
  IndexedMove(IndexBuilder &builder, const Form &form);
  void gather();
  void scatter();

private:
  struct Task {
    Index plane, part;
  };

  Task openStep(Index parts);
  Plane planeOf(const Access &tensor, const Task &task) {
    return {*block, tensor, task.plane, form.width};
  }
  Indices readIndices(const Task &task, Index first, int64_t distance);
  Value word(Index number) { return block->sharedAddress(number * wordBytes); }
  Index loadWord(Value address) {
    return block->toIndex(block->load(wordType, address));
  }
  void clearWords(int64_t count);
  void raiseWord(Index number, Index value) {
    Value integer = block->toInteger(value, wordType);
    block->atomicMax(integer, word(number));
  }
  void forEachSource(const Task &task, Index begin, Index end,
                     function_ref<void(Index, Index)> visit);
  Value noteReaches();
  std::pair<Index, Index> sourcesReaching(const Task &task, Value reaches);

  IndexBuilder &builder;
  const Form &form;
  const Access &source, &indices, &out;
  /// A block writes `slab` positions of the output, a note covers `chunk`
  /// indices, and a thread takes `run` of either at once. A chunk of 0 means no
  /// notes.
  int64_t slab, chunk, run;
  Index planes, slabs, sources;
  bool isNarrow;
  Type wordType;
  int64_t wordBytes;
  std::optional<ThreadBlock> block;
};

} // namespace

Plane::Plane(ThreadBlock &block, const Access &tensor, Index number,
             int64_t width)
    : positions(positionsIn(tensor)), block(block), width(width),
      row{tensor.buffer, tensor.element, tensor.base} {
  const Dim &batch = tensor.dims[0], &channel = tensor.dims[1];
  Index image = floorDiv(number, max(channel.size, 1));
  row.base +=
      image * batch.stride + (number - image * channel.size) * channel.stride;
  const Dim *inner = &tensor.dims.back();
  row.dims.push_back({{1}, 0, positions, inner->stride, true, true});
  Index period = inner->size;
  for (const Dim &dim : llvm::reverse(spatialDims(tensor).drop_back())) {
    if (Index jump = dim.stride - inner->stride * inner->size; !jump.is(0))
      jumps.emplace_back(max(period, 1), jump);
    period *= dim.size;
    inner = &dim;
  }
}

void Plane::forEachPiece(
    Index first, int64_t count, int64_t distance,
    function_ref<void(GlobalAccess, ArrayRef<Point>)> visit) {
  Points points;
  for (int64_t number : llvm::seq(count))
    points.push_back({number * distance});
  if (jumps.empty())
    return visit({block, row, first, width}, points);
  for (const Point &point : points) {
    Access piece = row;
    for (auto [period, jump] : jumps)
      piece.base += floorDiv(first + point[0], period) * jump;
    visit({block, piece, first, width}, point);
  }
}

Values Plane::read(Index first, int64_t count, int64_t distance) {
  Values values;
  forEachPiece(
      first, count, distance, [&](GlobalAccess piece, ArrayRef<Point> points) {
        values.append(
            piece.read(points, bufferOf(row.element).getElementType()));
      });
  return values;
}

void Plane::write(Index first, ValueRange values) {
  forEachPiece(first, int64_t(values.size()), 1,
               [&](GlobalAccess piece, ArrayRef<Point> points) {
                 piece.write(points, values.take_front(points.size()));
                 values = values.drop_front(points.size());
               });
}

IndexedMove::IndexedMove(IndexBuilder &builder, const Form &form)
    : builder(builder), form(form), source(form.ins[0]), indices(form.ins[1]),
      out(form.outs[0]), slab(form.axes.back().task),
      chunk(form.axes.back().block), run(form.axes.back().registers),
      planes(indices.dims[0].size * indices.dims[1].size),
      // Even an empty plane has indices to refuse.
      slabs(max(ceilDiv(positionsIn(out), slab), 1)),
      sources(positionsIn(indices)), isNarrow(hasNarrowPlanes(form)),
      wordType(builder.getIntegerType(isNarrow ? 32 : 64)),
      wordBytes(isNarrow ? 4 : 8) {}

/// Opens a step with `parts` tasks for each plane.
IndexedMove::Task IndexedMove::openStep(Index parts) {
  auto step =
      ops::TasksOp::create(builder, builder.value(planes * parts), 0, Value());
  if (isNarrow)
    step->setAttr(narrowAttribute, builder.getUnitAttr());
  Block *body = builder.createBlock(&step.getRegion(), {},
                                    builder.getIndexType(), builder.getLoc());
  block.emplace(builder, std::min(slab / run, mostThreads));
  Index number = builder.index(body->getArgument(0));
  Index plane = floorDiv(number, max(parts, 1));
  return {plane, number - plane * parts};
}

/// Reads a run of indices, and reports those out of range. They, and those past
/// the last index, become the first position past the plane.
Indices IndexedMove::readIndices(const Task &task, Index first,
                                 int64_t distance) {
  Type wide = builder.getI64Type();
  Value limit = block->toInteger(
      positionsIn(form.indexed.getScatters() ? out : source), wide);
  Indices positions;
  Value isBad = block->never;
  for (auto [number, stored] :
       llvm::enumerate(planeOf(indices, task).read(first, run, distance))) {
    Value index = stored.getType() == wide
                      ? stored
                      : arith::ExtSIOp::create(builder, wide, stored);
    Value exists = block->isBelow(first + int64_t(number) * distance, sources);
    Value isOutside =
        arith::CmpIOp::create(builder, arith::CmpIPredicate::uge, index, limit);
    Value isRefused = block->both(exists, isOutside);
    isBad = arith::OrIOp::create(builder, isBad, isRefused);
    Value isTaken = arith::XOrIOp::create(builder, exists, isRefused);
    positions.push_back(block->toIndex(
        arith::SelectOp::create(builder, isTaken, index, limit)));
  }
  block->when(isBad, [&] { ops::FailOp::create(builder); });
  return positions;
}

void IndexedMove::gather() {
  Task task = openStep(slabs);
  Plane from = planeOf(source, task), to = planeOf(out, task);
  block->share(0, slab / run, [&](Index number) {
    Index first = task.part * slab + number * run;
    Values values;
    for (Index position : readIndices(task, first, 1))
      values.append(from.read(position));
    to.write(first, values);
  });
}

/// Sets the first words of shared memory to -1.
void IndexedMove::clearWords(int64_t count) {
  int64_t length = vectorBytes / wordBytes;
  int64_t vectors = llvm::divideCeilSigned(count, length);
  block->reserveShared(vectors * vectorBytes);
  Value ones = builder.constant(DenseElementsAttr::get(
      VectorType::get(length, wordType), builder.getIntegerAttr(wordType, -1)));
  block->share(0, vectors, [&](Index number) {
    block->store(ones, word(number * length));
  });
  block->barrier();
}

/// Calls `visit` with the number and the index of at least the sources in
/// [begin, end). Neighbouring lanes take neighbours, which spares the banks.
void IndexedMove::forEachSource(const Task &task, Index begin, Index end,
                                function_ref<void(Index, Index)> visit) {
  int64_t threads = block->threads;
  block->loop(begin + block->thread, min(end, sources), threads * run, {},
              [&](Index first, Values none) {
                for (auto [number, position] :
                     llvm::enumerate(readIndices(task, first, threads)))
                  visit(first + int64_t(number) * threads, position);
                return none;
              });
}

/// Builds a step that notes, for each chunk of indices, the last slab that it
/// reaches and the first. The first is counted from the end, so that a maximum
/// finds both. A chunk that reaches slabs 2 to 3 of 10 has the note (3, 7).
Value IndexedMove::noteReaches() {
  Index chunks = ceilDiv(sources, chunk);
  Value reaches = ops::TemporaryOp::create(
      builder, bufferOf(wordType), builder.value(planes * chunks * ends));
  OpBuilder::InsertionGuard guard(builder);
  Task task = openStep(chunks);
  // Each lane has two words of its own first, which spares the banks.
  clearWords(ends + ends * warpThreads);
  Index lane = block->apply<arith::AndIOp>(block->thread, warpThreads - 1);
  forEachSource(task, task.part * chunk, (task.part + 1) * chunk,
                [&](Index, Index position) {
                  block->when(block->isBelow(position, positionsIn(out)), [&] {
                    raiseWord(ends + lane, floorDiv(position, slab));
                    raiseWord(ends + warpThreads + lane,
                              slabs - 1 - floorDiv(position, slab));
                  });
                });
  block->barrier();
  block->share(0, ends * warpThreads, [&](Index number) {
    raiseWord(floorDiv(number, warpThreads), loadWord(word(ends + number)));
  });
  block->barrier();
  block->share(0, ends, [&](Index end) {
    Value reach = block->load(wordType, word(end));
    block->store(reach,
                 block->globalAddress(
                     reaches, (task.plane * chunks + task.part) * ends + end));
  });
  return reaches;
}

/// The range of sources from the first chunk that reaches the task's slab to
/// the end of the last. It is found in the two words after the slab's.
std::pair<Index, Index> IndexedMove::sourcesReaching(const Task &task,
                                                     Value reaches) {
  Index chunks = ceilDiv(sources, chunk);
  block->share(0, chunks, [&](Index number) {
    Index note = (task.plane * chunks + number) * ends;
    Index last = loadWord(block->globalAddress(reaches, note));
    Index fromEnd = loadWord(block->globalAddress(reaches, note + 1));
    Value endsLater = block->isBelow(task.part, last + 1);
    Value startsEarlier = block->isBelow(slabs - 1 - task.part, fromEnd + 1);
    block->when(block->both(endsLater, startsEarlier), [&] {
      raiseWord(slab, number);
      raiseWord(slab + 1, chunks - 1 - number);
    });
  });
  block->barrier();
  Index last = loadWord(word(slab));
  return {(chunks - 1 - loadWord(word(slab + 1))) * chunk, (last + 1) * chunk};
}

void IndexedMove::scatter() {
  Value reaches = chunk ? noteReaches() : nullptr;
  Task task = openStep(slabs);
  clearWords(slab + ends);
  auto [begin, end] =
      reaches ? sourcesReaching(task, reaches) : std::pair(Index(0), sources);
  Index start = task.part * slab;
  forEachSource(task, begin, end, [&](Index number, Index position) {
    block->when(block->isBelow(position - start, slab),
                [&] { raiseWord(position - start, number); });
  });
  block->barrier();

  Plane from = planeOf(source, task), to = planeOf(out, task);
  block->share(0, slab / run, [&](Index number) {
    Values values;
    for (Value winner : block->elementsOf(
             block->load(VectorType::get(run, wordType), word(number * run))))
      values.append(from.read(block->toIndex(winner)));
    to.write(start + number * run, values);
  });
}

void lowerIndexed(IndexBuilder &builder, const Form &form) {
  IndexedMove move(builder, form);
  if (form.indexed.getScatters())
    move.scatter();
  else
    move.gather();
}

} // namespace opsmith::codegen::gpu
