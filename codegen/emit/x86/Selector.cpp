#include "codegen/emit/x86/Selector.h"

#include "dialect/Ops.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace opsmith::codegen::x86 {

static unsigned bitsOf(Type type) {
  return type.isIntOrFloat() ? type.getIntOrFloatBitWidth() : generalBits;
}

static int bytesOf(Type type) { return int(llvm::divideCeil(bitsOf(type), 8)); }

unsigned bitsOf(Value value) {
  auto vector = dyn_cast<VectorType>(value.getType());
  return bitsOf(vector ? vector.getElementType() : value.getType());
}

Selector::Selector(func::FuncOp source, Function &function)
    : source(source), function(function), builder(function) {
  size_t count = 0;
  source.walk([&](Operation *op) {
    ++count;
    for (Type type : op->getResultTypes())
      if (auto vector = dyn_cast<VectorType>(type)) {
        int &widest = widestLaneBytes[llvm::Log2_64(vector.getDimSize(0))];
        widest = std::max(widest, bytesOf(vector.getElementType()));
      }
  });
  values.reserve(count);
  function.code.reserve(count);
}

Layout Selector::layoutOf(Value value) const {
  Type type = value.getType();
  auto vector = dyn_cast<VectorType>(type);
  if (!vector)
    return {isa<FloatType>(type) ? Bank::Vector : Bank::General, 1, 1,
            bytesOf(type)};
  auto count = int(vector.getDimSize(0));
  int widest = widestLaneBytes[llvm::Log2_32(count)];
  int lanes = std::min(count, function.vectorBytes() / widest);
  // On AVX2 a mask's lanes are as wide as the widest that it may govern.
  if (vector.getElementType().isInteger(1))
    return {builder.maskBank(), count / lanes, lanes, widest};
  return {Bank::Vector, count / lanes, lanes, bytesOf(vector.getElementType())};
}

Parts Selector::constant(arith::ConstantOp op) {
  Layout layout = layoutOf(op);
  if (auto integer = dyn_cast<IntegerAttr>(op.getValue()))
    return {builder.scalar(integer.getValue().getSExtValue())};
  if (auto number = dyn_cast<FloatAttr>(op.getValue()))
    return {builder.vector(number.getValue().bitcastToAPInt().getSExtValue(),
                           layout.laneBytes)};
  auto dense = cast<DenseElementsAttr>(op.getValue());
  Parts parts;
  for (int part : llvm::seq(layout.parts)) {
    if (bitsOf(op.getResult()) == 1) {
      auto first = dense.value_begin<bool>() + part * layout.lanes;
      parts.push_back(
          builder.mask(SmallVector<bool, 64>(first, first + layout.lanes),
                       layout.laneBytes));
      continue;
    }
    StringRef bytes(dense.getRawData().data(), dense.getRawData().size());
    parts.push_back(builder.vector(
        dense.isSplat() ? bytes
                        : bytes.substr(part * layout.bytes(), layout.bytes())));
  }
  return parts;
}

/// A constant gets its registers when it is first used.
Parts Selector::partsOf(Value value) {
  Parts &parts = values[value];
  if (parts.empty())
    parts = constant(value.getDefiningOp<arith::ConstantOp>());
  return parts;
}

SmallVector<Reg, 0> Selector::flatten(ValueRange flattened) {
  SmallVector<Reg, 0> regs;
  for (Value value : flattened)
    regs.append(partsOf(value));
  return regs;
}

/// Gives new registers, numbered in a row, to values that have none yet.
SmallVector<Reg, 0> Selector::define(ValueRange defined) {
  for (Value value : defined) {
    Layout layout = layoutOf(value);
    for (Parts &parts = values[value]; std::ssize(parts) < layout.parts;)
      parts.push_back(builder.makeRegister(layout.bank));
  }
  return flatten(defined);
}

LogicalResult Selector::selectLoop(scf::ForOp op) {
  if (bitsOf(op.getInductionVar()) != generalBits || op.getUnsignedCmp())
    return op.emitOpError("must count in signed 64 bits");
  Reg first = regOf(op.getLowerBound()), end = regOf(op.getUpperBound());
  Edge entry{define(op.getBody()->getArguments()), {first}};
  entry.from.append(flatten(op.getInitArgs()));
  bool isNeverEmpty = builder[first].isConstant && builder[end].isConstant &&
                      builder[first].addend < builder[end].addend;
  builder.addMarker(
      {.opcode = Opcode::Loop, .rhs = end, .control = isNeverEmpty}, entry);
  if (failed(selectBlock(*op.getBody())))
    return failure();

  Edge back{entry.to,
            {builder.general(Opcode::Add, entry.to[0], regOf(op.getStep()))}};
  back.from.append(flatten(op.getYieldedValues()));
  // An Edge may not pass one carried value on to another, so a copy goes
  // between.
  for (auto [to, from] : llvm::zip(back.to, back.from))
    if (from != to && from >= back.to.front() && from <= back.to.back())
      from = builder.add({.opcode = Opcode::Move,
                          .bank = builder[from].bank,
                          .bytes = function.registerBytes(builder[from].bank),
                          .rhs = from});
  builder.addMarker({.opcode = Opcode::EndLoop, .rhs = end}, std::move(back));
  builder.addMarker({.opcode = Opcode::ExitLoop},
                    {define(op.getResults()), flatten(op.getRegionIterArgs())});
  return success();
}

LogicalResult Selector::selectBranch(scf::IfOp op) {
  Instruction test = testOf(op.getCondition());
  test.opcode = Opcode::If;
  // The marker jumps when the first branch is not to run.
  test.control =
      uint8_t(arith::invertPredicate(arith::CmpIPredicate(test.control)));
  builder.addMarker(test);
  for (Block *block : {op.thenBlock(), op.elseBlock()}) {
    if (!block)
      continue;
    if (failed(selectBlock(*block)))
      return failure();
    bool isLast = block == op.elseBlock() || !op.elseBlock();
    builder.addMarker({.opcode = isLast ? Opcode::EndIf : Opcode::Else},
                      {define(op.getResults()),
                       flatten(block->getTerminator()->getOperands())});
  }
  return success();
}

Address Selector::addressOf(Value buffer, ValueRange indices, int offset) {
  Reg base = regOf(buffer), index = regOf(indices.front());
  return builder.address(
      base, index, bytesOf(cast<MemRefType>(buffer.getType()).getElementType()),
      offset);
}

/// Returns a load or store of one part, without its address and its value. It
/// returns nothing for masked lanes of 1 or 2 bytes on AVX2, which has none.
std::optional<Instruction> Selector::loadOrStore(Opcode opcode, Layout layout,
                                                 Value mask, int part) {
  Instruction instruction{opcode, layout.bank, layout.bytes(),
                          layout.laneBytes};
  if (!mask)
    return instruction;
  if (layout.laneBytes < 4 && !builder.hasMasks())
    return std::nullopt;
  instruction.extra = maskFor(mask, part, layout);
  if (instruction.bytes < segmentBytes) {
    // The instruction covers a whole segment. The mask is undefined beyond the
    // lanes of the value, and must be clear there to spare other memory.
    SmallVector<bool, segmentBytes> own(layout.lanes, true);
    own.resize(segmentBytes / layout.laneBytes);
    instruction.bytes = segmentBytes;
    instruction.extra =
        builder.add({.opcode = Opcode::And,
                     .bank = builder.maskBank(),
                     .bytes = segmentBytes,
                     .lhs = instruction.extra,
                     .rhs = builder.mask(own, layout.laneBytes)});
  }
  return instruction;
}

Parts Selector::load(Value buffer, ValueRange indices, Layout layout,
                     Value mask, Value passThru) {
  Parts parts;
  for (int part : llvm::seq(layout.parts)) {
    std::optional<Instruction> load =
        loadOrStore(Opcode::Load, layout, mask, part);
    if (!load)
      return {};
    load->rhs = memory;
    load->address = addressOf(buffer, indices, part * layout.bytes());
    // A masked load leaves zeros in the other lanes. For any other value there,
    // AVX-512 loads over it, and AVX2 needs a blend.
    Reg rest = mask ? partsOf(passThru)[part] : none;
    if (rest != none && builder[rest].isZero)
      rest = none;
    if (builder.hasMasks())
      std::swap(load->tied, rest);
    Reg loaded = builder.add(*load);
    parts.push_back(rest == none ? loaded
                                 : blend(layout, load->extra, loaded, rest));
  }
  return parts;
}

bool Selector::store(Opcode opcode, Value buffer, ValueRange indices,
                     Value value, Value mask) {
  Layout layout = layoutOf(value);
  for (auto [part, reg] : llvm::enumerate(partsOf(value))) {
    std::optional<Instruction> store =
        loadOrStore(opcode, layout, mask, int(part));
    if (!store)
      return false;
    store->lhs = reg;
    store->address = addressOf(buffer, indices, int(part) * layout.bytes());
    builder.add(*store);
  }
  return true;
}

bool Selector::selectEffect(Operation *op) {
  auto append = [&](const Instruction &instruction) {
    builder.add(instruction);
    return true;
  };
  return TypeSwitch<Operation *, bool>(op)
      .Case([&](vector::StoreOp op) {
        int bytes = layoutOf(op.getValueToStore()).bytes();
        // A streaming store faults unless it is aligned to its own size.
        bool streams = op.getNontemporal() && bytes >= segmentBytes &&
                       op.getAlignment().value_or(0) >= uint64_t(bytes);
        return store(streams ? Opcode::Stream : Opcode::Store, op.getBase(),
                     op.getIndices(), op.getValueToStore());
      })
      .Case([&](vector::MaskedStoreOp op) {
        return store(Opcode::Store, op.getBase(), op.getIndices(),
                     op.getValueToStore(), op.getMask());
      })
      .Case([&](memref::StoreOp op) {
        return store(Opcode::Store, op.getMemRef(), op.getIndices(),
                     op.getValueToStore());
      })
      .Case([&](memref::PrefetchOp op) {
        return append({.opcode = Opcode::Prefetch,
                       .control = uint8_t(op.getLocalityHint()),
                       .address = addressOf(op.getMemref(), op.getIndices())});
      })
      .Case([&](ops::FenceOp) { return append({.opcode = Opcode::Fence}); })
      .Default(false);
}

/// Returns the opcode of an op that is plain arithmetic on each part.
static std::optional<Opcode> opcodeOf(Operation *op) {
  using namespace arith;
  using enum Opcode;
  static const std::pair<TypeID, Opcode> table[] = {
      {TypeID::get<AddIOp>(), Add},
      {TypeID::get<SubIOp>(), Subtract},
      {TypeID::get<MulIOp>(), Multiply},
      {TypeID::get<DivUIOp>(), Divide},
      {TypeID::get<MinSIOp>(), Min},
      {TypeID::get<MaxSIOp>(), Max},
      {TypeID::get<AndIOp>(), And},
      {TypeID::get<OrIOp>(), Or},
      {TypeID::get<XOrIOp>(), Xor},
      {TypeID::get<ShLIOp>(), ShiftLeft},
      {TypeID::get<ShRUIOp>(), ShiftRight},
      {TypeID::get<ShRSIOp>(), ShiftRightSigned},
      {TypeID::get<AddFOp>(), AddFloat},
      {TypeID::get<SubFOp>(), SubtractFloat},
      {TypeID::get<MulFOp>(), MultiplyFloat},
      {TypeID::get<DivFOp>(), DivideFloat},
      {TypeID::get<math::SqrtOp>(), SquareRoot},
      {TypeID::get<math::FmaOp>(), Fma}};
  TypeID kind = op->getName().getTypeID();
  for (auto [known, opcode] : table)
    if (known == kind)
      return opcode;
  return std::nullopt;
}

Parts Selector::selectValue(Operation *op) {
  if (std::optional<Opcode> opcode = opcodeOf(op))
    return arithmetic(*opcode, op);
  return TypeSwitch<Operation *, Parts>(op)
      .Case([&](vector::LoadOp op) {
        return load(op.getBase(), op.getIndices(), layoutOf(op));
      })
      .Case([&](vector::MaskedLoadOp op) {
        return load(op.getBase(), op.getIndices(), layoutOf(op), op.getMask(),
                    op.getPassThru());
      })
      .Case([&](memref::LoadOp op) {
        return load(op.getMemRef(), op.getIndices(), layoutOf(op));
      })
      .Case([&](vector::ShuffleOp op) { return shuffle(op); })
      .Case([&](vector::BroadcastOp op) { return broadcast(op); })
      .Case([&](vector::ExtractOp op) { return extract(op); })
      .Case<arith::CmpIOp, arith::CmpFOp>([&](auto op) { return compare(op); })
      .Case([&](arith::SelectOp op) { return select(op); })
      .Case([&](arith::IndexCastOp op) { return castInteger(op, true); })
      .Case<arith::ExtUIOp, arith::TruncIOp>(
          [&](Operation *op) { return castInteger(op, false); })
      .Case<arith::ExtFOp, arith::TruncFOp>(
          [&](Operation *op) { return castFloat(op); })
      .Case([&](arith::BitcastOp op) { return castBits(op); })
      .Case([&](math::AbsFOp op) { return absolute(op.getOperand()); })
      .Case([&](ops::PairDotOp op) {
        return pairDot(op.getLhs(), op.getRhs(), op.getSum());
      })
      .Case<ops::PointerOp, memref::ExtractAlignedPointerAsIndexOp>(
          [&](Operation *op) { return partsOf(op->getOperand(0)); })
      .Default([](Operation *) { return Parts(); });
}

LogicalResult Selector::selectBlock(Block &block) {
  for (Operation &op : block.without_terminator()) {
    if (isa<arith::ConstantOp>(op))
      continue;
    if (op.getNumRegions() > 0) {
      auto loop = dyn_cast<scf::ForOp>(op);
      if (failed(loop ? selectLoop(loop) : selectBranch(cast<scf::IfOp>(op))))
        return failure();
      continue;
    }
    Parts parts = op.getNumResults() ? selectValue(&op) : Parts();
    if (!parts.empty())
      values[op.getResult(0)] = std::move(parts);
    else if (!selectEffect(&op))
      return op.emitOpError("has no x86 code for these types");
  }
  return success();
}

LogicalResult Selector::run() {
  auto isInt64 = [](Type type) { return type.isInteger(64); };
  if (source.getNumArguments() > mostArguments || source.getNumResults() != 1 ||
      !llvm::all_of(source.getArgumentTypes(), isInt64) ||
      !llvm::all_of(source.getResultTypes(), isInt64))
    return source.emitOpError("is no entry point");
  function.arguments = define(source.getArguments());
  if (failed(selectBlock(source.front())))
    return failure();
  builder.add({.opcode = Opcode::Return,
               .rhs = regOf(source.front().getTerminator()->getOperand(0))});
  return success();
}

} // namespace opsmith::codegen::x86
