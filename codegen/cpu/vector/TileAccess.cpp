// The half of TileAccess that builds loads, stores and masks.
#include "codegen/cpu/vector/TileAccess.h"

#include "codegen/form/Conversions.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace opsmith::codegen {

/// How deeply nested the place is where the index becomes known.
static int depthOf(Index index) {
  int depth = 0;
  for (Value value : ops::dynamicValues(index.variable()))
    for (Region *region = value.getParentRegion(); region;
         region = region->getParentRegion())
      ++depth;
  return depth;
}

TileAccess::TileAccess(IndexBuilder &builder, const Form &form,
                       const Access &access, Type lane, int64_t width,
                       TypedAttr fill)
    : builder(builder), access(access),
      storedType(
          VectorType::get(width, bufferOf(access.element).getElementType())),
      valueType(VectorType::get(width, lane)), fill(fill),
      mayClamp(form.combiner == ops::Combiner::Fma) {
  // What changes in the innermost loop is added last, so the rest is hoisted.
  Indices terms{access.base};
  for (const Dim &dim : access.dims)
    terms.push_back(dim.offset * dim.stride);
  llvm::stable_sort(
      terms, [](Index lhs, Index rhs) { return depthOf(lhs) < depthOf(rhs); });
  for (Index term : terms)
    origin += term;
  findElements(form);
}

TileAccess::~TileAccess() {
  for (Operation *unread : early)
    unread->dropAllReferences();
  for (Operation *unread : early)
    unread->erase();
}

Index TileAccess::addressOf(ArrayRef<int> run) {
  const int *first = llvm::find_if(run, [&](int id) { return isElement(id); });
  const Element &element = elements[*first];
  Index address = origin;
  for (auto [dim, delta] : llvm::zip(access.dims, element.deltas))
    if (!dim.stride.isConstant())
      address += dim.stride * delta;
  return address + (element.address - (first - run.begin()));
}

/// Whether a check holds for all of the lanes or for none, and so a load can
/// meet it by staying at the edge.
bool TileAccess::isClampable(size_t dim, const Lanes &lanes) const {
  std::optional<int64_t> delta;
  for (int id : lanes) {
    if (isElement(id) &&
        elements[id].deltas[dim] != delta.value_or(elements[id].deltas[dim]))
      return false;
    if (isElement(id))
      delta = elements[id].deltas[dim];
  }
  return mayClamp && !access.dims[dim].stride.is(0) &&
         access.dims[dim].size.constantOr(0) > 0;
}

/// A masked load far outside its tensor can take hundreds of cycles.
Index TileAccess::safeAddressOf(const Lanes &run) {
  const Element &first =
      elements[*llvm::find_if(run, [&](int id) { return isElement(id); })];
  Index correction;
  for (auto [number, dim] : llvm::enumerate(access.dims)) {
    if (!dim.isChecked() || !isClampable(number, run))
      continue;
    Index index = dim.offset + first.deltas[number];
    Index clamped = dim.checksHigh ? min(index, dim.size - 1) : index;
    correction +=
        ((dim.checksLow ? max(clamped, 0) : clamped) - index) * dim.stride;
  }
  return addressOf(run) + correction;
}

/// The lanes that hold an element on the right side of one edge.
Value TileAccess::edgeMask(size_t number, bool high, const Lanes &lanes) {
  const Dim &dim = access.dims[number];
  auto [least, greatest] = deltaRanges[number];
  int64_t count = greatest - least + 1;
  unsigned bits = std::max(valueType.getElementTypeBitWidth(), 16U);
  while (!llvm::isIntN(bits, count))
    bits *= 2;
  auto type = valueType.clone(builder.getIntegerType(bits));

  OpBuilder::InsertionGuard guard(builder);
  Value &edge = edges[{number, high}];
  if (!edge) {
    Index room = (high ? dim.size : 0) - dim.offset - least;
    Value clamped = builder.value(min(max(room, 0), count));
    builder.hoistAbove(clamped);
    edge = vector::BroadcastOp::create(
        builder, type,
        arith::IndexCastOp::create(builder, type.getElementType(), clamped));
  }
  SmallVector<APInt, 16> deltas;
  for (int id : lanes)
    deltas.emplace_back(bits,
                        isElement(id) ? elements[id].deltas[number] - least
                        : high        ? count
                                      : -1,
                        /*isSigned=*/true);
  Value places = builder.constant(DenseElementsAttr::get(type, deltas));
  Value &mask = masks[{places, edge}];
  if (!mask) {
    builder.hoistAbove(edge);
    mask = arith::CmpIOp::create(
        builder, high ? arith::CmpIPredicate::slt : arith::CmpIPredicate::sge,
        places, edge);
  }
  return mask;
}

/// The lanes that hold an element, or null if all may be touched.
Value TileAccess::maskOf(const Lanes &lanes, bool mayOverrun) {
  Value mask;
  for (auto [number, dim] : llvm::enumerate(access.dims))
    for (bool high : {false, true}) {
      if (!(high ? dim.checksHigh : dim.checksLow))
        continue;
      Value edge = edgeMask(number, high, lanes);
      Value &both = masks[{mask, edge}];
      if (mask && !both) {
        OpBuilder::InsertionGuard guard(builder);
        builder.hoistAbove({mask, edge});
        both = arith::AndIOp::create(builder, mask, edge);
      }
      mask = mask ? both : edge;
    }
  if (mask || llvm::all_of(lanes, [&](int id) {
        return isElement(id) ||
               (mayOverrun && id == anyElement && isElement(lanes.front()));
      }))
    return mask;
  return builder.constant(DenseElementsAttr::get(
      valueType.clone(builder.getI1Type()),
      ArrayRef<bool>(
          llvm::map_to_vector(lanes, [&](int id) { return isElement(id); }))));
}

Value TileAccess::fillVector() { return filledWith(builder, storedType, fill); }

Value TileAccess::toLanes(Value stored) {
  return widen(builder, stored, access.element, valueType.getElementType());
}

Value TileAccess::load(const Lanes &run) {
  if (llvm::none_of(run, [&](int id) { return isElement(id); }))
    return toLanes(fillVector());
  Value address = builder.value(safeAddressOf(run));
  if (Value mask = maskOf(run, access.isPadded()))
    return toLanes(vector::MaskedLoadOp::create(
        builder, storedType, access.buffer, address, mask, fillVector()));
  return toLanes(
      vector::LoadOp::create(builder, storedType, access.buffer, address));
}

Value TileAccess::loadRepeated(const Lanes &lanes, int period) {
  Value address = builder.value(safeAddressOf(lanes)), stored;
  if (period == 1) {
    stored = vector::BroadcastOp::create(
        builder, storedType,
        memref::LoadOp::create(builder, access.buffer, address));
  } else {
    Value head = vector::LoadOp::create(
        builder, VectorType::get(period, storedType.getElementType()),
        access.buffer, address);
    auto order =
        llvm::map_to_vector(llvm::seq(int64_t(lanes.size())),
                            [&](int64_t lane) { return lane % period; });
    stored = vector::ShuffleOp::create(builder, head, head, order);
  }
  if (Value mask = maskOf(lanes, /*mayOverrun=*/true))
    stored = arith::SelectOp::create(builder, mask, stored, fillVector());
  return toLanes(stored);
}

/// What an iota holds. The lanes must be a constant distance apart.
Value TileAccess::positionsOf(const Lanes &lanes) {
  const int *first =
      llvm::find_if(lanes, [&](int id) { return isElement(id); });
  Index start = addressOf(*first);
  int64_t shift = start.constant() - elements[*first].address;
  auto distances = llvm::map_to_vector(lanes, [&](int id) {
    return APInt(valueType.getElementTypeBitWidth(),
                 isElement(id) ? elements[id].address + shift : 0,
                 /*isSigned=*/true, /*implicitTrunc=*/true);
  });
  Value origins = vector::BroadcastOp::create(
      builder, valueType,
      arith::IndexCastOp::create(builder, valueType.getElementType(),
                                 builder.value(start.variable())));
  Value positions = arith::AddIOp::create(
      builder, origins,
      builder.constant(DenseElementsAttr::get(valueType, distances)));
  Value mask = maskOf(lanes, false);
  return mask ? arith::SelectOp::create(builder, mask, positions, fillVector())
              : positions;
}

void TileAccess::prepare(ArrayRef<Points> vectors) {
  SmallVector<Lanes> scattered;
  for (const Points &vector : vectors) {
    Lanes lanes = elementsAt(vector);
    if (!isRun(lanes) && !periodOf(lanes) && loaded.try_emplace(lanes).second)
      scattered.push_back(lanes);
  }
  if (scattered.empty())
    return;
  Block *block = builder.getBlock();
  Operation *before = builder.getInsertionPoint() == block->begin()
                          ? nullptr
                          : &*std::prev(builder.getInsertionPoint());
  SmallVector<Register> sources;
  for (const Lanes &run : runsOf(scattered))
    sources.push_back({load(run), run});
  if (llvm::any_of(scattered, [&](const Lanes &lanes) {
        return llvm::is_contained(lanes, outside());
      })) {
    Lanes filled(valueType.getNumElements(), anyElement);
    filled.front() = outside();
    sources.push_back({load(filled), filled});
  }
  for (auto [lanes, value] :
       llvm::zip(scattered, shuffleInto(builder, sources, scattered)))
    loaded[lanes] = value;
  for (Operation &op : llvm::make_range(
           before ? std::next(before->getIterator()) : block->begin(),
           builder.getInsertionPoint()))
    if (isa<vector::LoadOp, vector::MaskedLoadOp, vector::ShuffleOp,
            arith::BitcastOp, arith::ExtFOp>(op))
      early.insert(&op);
}

/// Delays loads and shuffles until they are needed, which frees registers.
void TileAccess::sinkToHere(Value value) {
  Operation *op = value.getDefiningOp();
  if (!op || !early.erase(op))
    return;
  for (Value operand : op->getOperands())
    sinkToHere(operand);
  op->moveBefore(builder.getBlock(), builder.getInsertionPoint());
}

Value TileAccess::read(const Points &vector) {
  Lanes lanes = elementsAt(vector);
  Value &value = loaded[lanes];
  if (!value && access.buffer.getDefiningOp<ops::IotaOp>())
    value = positionsOf(lanes);
  if (!value) {
    int period = periodOf(lanes);
    value = period ? loadRepeated(lanes, period) : load(lanes);
  }
  sinkToHere(value);
  return value;
}

Value TileAccess::wherePresent(const Points &vector, Value value, Value other) {
  Value mask = maskOf(elementsAt(vector), false);
  return mask ? arith::SelectOp::create(builder, mask, value, other) : value;
}

void TileAccess::prefetchAll() {
  for (const Lanes &run : runsOf(llvm::to_vector<16>(llvm::seq(outside()))))
    prefetch(builder, access.buffer, addressOf(run));
}

/// A streamed store must be aligned, which only the call can tell.
void TileAccess::streamOut(ArrayRef<Register> runs) {
  auto addresses = llvm::map_to_vector(
      runs, [&](const Register &run) { return addressOf(run.lanes); });
  int64_t bytes = storedType.getNumElements() * access.elementBytes();
  Value strayBits = builder.value(0);
  Index start = builder.index(
      memref::ExtractAlignedPointerAsIndexOp::create(builder, access.buffer));
  for (auto [number, address] : llvm::enumerate(addresses))
    if (number == 0 || address.variable() != addresses[0].variable() ||
        (address - addresses[0]).constant() % storedType.getNumElements() != 0)
      strayBits = arith::OrIOp::create(
          builder, strayBits,
          builder.value(start + address * access.elementBytes()));
  Value isAligned = arith::CmpIOp::create(
      builder, arith::CmpIPredicate::eq,
      arith::AndIOp::create(builder, strayBits, builder.value(bytes - 1)),
      builder.value(0));
  auto branch = scf::IfOp::create(builder, isAligned, /*withElseRegion=*/true);
  OpBuilder::InsertionGuard guard(builder);
  for (bool streams : {true, false}) {
    builder.setInsertionPoint(streams ? branch.thenYield()
                                      : branch.elseYield());
    for (auto [run, address] : llvm::zip(runs, addresses))
      vector::StoreOp::create(builder, run.value, access.buffer,
                              builder.value(address), streams,
                              streams ? llvm::MaybeAlign(bytes) : std::nullopt);
  }
}

void TileAccess::write(ArrayRef<Points> vectors, ArrayRef<Value> values,
                       bool stream) {
  SmallVector<Register> runs, sources;
  SmallVector<Lanes> scattered;
  for (auto [vector, value] : llvm::zip(vectors, values)) {
    if (isOutside(vector))
      continue;
    Lanes lanes = elementsAt(vector);
    llvm::replace(lanes, outside(), anyElement);
    if (isRun(lanes)) {
      runs.push_back({value, lanes});
      continue;
    }
    sources.push_back({value, lanes});
    scattered.push_back(lanes);
  }
  SmallVector<Lanes> gathered = runsOf(scattered);
  for (auto [lanes, value] :
       llvm::zip(gathered, shuffleInto(builder, sources, gathered)))
    runs.push_back({value, lanes});

  SmallVector<Register> streamed;
  for (const auto &[value, lanes] : runs) {
    Value stored = narrow(builder, value, access.element);
    Value mask = maskOf(lanes, false);
    if (stream && !mask) {
      streamed.push_back({stored, lanes});
      continue;
    }
    Value address = builder.value(addressOf(lanes));
    if (mask)
      vector::MaskedStoreOp::create(builder, access.buffer, address, mask,
                                    stored);
    else
      vector::StoreOp::create(builder, stored, access.buffer, address);
  }
  if (!streamed.empty())
    streamOut(streamed);
}

} // namespace opsmith::codegen
