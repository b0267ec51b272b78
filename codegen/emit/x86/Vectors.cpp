// The part of Selector that works lane by lane, or moves lanes.
#include "codegen/emit/x86/Selector.h"
#include "codegen/emit/x86/Shuffles.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace opsmith::codegen::x86 {

using enum Opcode;

template <typename Make>
static Parts eachPart(Layout layout, Make make) {
  Parts parts;
  for (int part : llvm::seq(layout.parts))
    parts.push_back(make(part));
  return parts;
}

static bool isMask(Value value) {
  return isa<VectorType>(value.getType()) && bitsOf(value) == 1;
}

/// Adds an instruction with the bank and the sizes of one part of `layout`.
Reg Selector::add(Layout layout, Instruction instruction) {
  bool compares =
      llvm::is_contained({Compare, CompareFloat}, instruction.opcode);
  instruction.bank = compares ? builder.maskBank() : layout.bank;
  instruction.bytes = std::max(layout.bytes(), segmentBytes);
  instruction.laneBytes = layout.laneBytes;
  return builder.add(instruction);
}

/// Makes one register of the given lanes, which are numbered on from part to
/// part. Where the number is negative, any value will do.
Reg Selector::pickLanes(ArrayRef<Reg> parts, Layout layout,
                        ArrayRef<int64_t> lanes) {
  Picks picks;
  for (int64_t lane : lanes)
    picks.push_back(lane < 0 ? Pick()
                             : Pick{parts[int(lane) / layout.lanes],
                                    int(lane) % layout.lanes});
  return shuffleBytes(builder, toBytes(picks, layout.laneBytes));
}

Reg Selector::splat(Reg scalar, Layout layout) {
  if (builder[scalar].bank == Bank::General)
    scalar = add(layout, {.opcode = ToVector, .rhs = scalar});
  return layout.lanes == 1 ? scalar
                           : add(layout, {.opcode = Broadcast, .rhs = scalar});
}

Reg Selector::laneOf(ArrayRef<Reg> parts, Layout layout, int64_t lane,
                     Bank bank) {
  Reg first = pickLanes(parts, layout, lane);
  return bank == Bank::General ? builder.general(ToGeneral, none, first)
                               : first;
}

/// Widens each lane to `laneBytes` by `extension`, or cuts it to its low bytes.
Reg Selector::resize(Reg reg, Layout from, int laneBytes, Opcode extension) {
  for (int size = from.laneBytes * 2; size <= laneBytes; size *= 2)
    reg = add(from.withLaneBytes(size), {.opcode = extension, .rhs = reg});
  if (laneBytes >= from.laneBytes)
    return reg;
  int ratio = from.laneBytes / laneBytes;
  SmallVector<int64_t, 64> lowest;
  for (int own : llvm::seq(from.lanes))
    lowest.push_back(own * ratio);
  return pickLanes(reg, {Bank::Vector, 1, from.lanes * ratio, laneBytes},
                   lowest);
}

Reg Selector::resizeMask(Reg mask, Layout from, int laneBytes) {
  return builder.hasMasks() ? mask : resize(mask, from, laneBytes, SignExtend);
}

/// Turns one part of a mask, or a scalar condition, into a mask that can govern
/// vectors of `layout`.
Reg Selector::maskFor(Value mask, int part, Layout layout) {
  if (isMask(mask))
    return resizeMask(partsOf(mask)[part], layoutOf(mask), layout.laneBytes);
  Reg flags = splat(extend(regOf(mask), 1, true), layout);
  return compareIntegers(layout, Condition::Equal, flags,
                         builder.vector({-1}, 1));
}

Reg Selector::blend(Layout layout, Reg mask, Reg yes, Reg no) {
  if (!builder.hasMasks() && builder[no].isZero)
    return add(layout, {.opcode = And, .lhs = mask, .rhs = yes});
  return add(layout, {.opcode = Blend, .lhs = no, .rhs = yes, .extra = mask});
}

/// AVX2 has only signed `==` and `>`, and the other conditions are made of
/// those. For example, `a <= b` is `!(a > b)`, and `a < b` is `b > a`.
Reg Selector::compareIntegers(Layout layout, Condition condition, Reg lhs,
                              Reg rhs) {
  using enum Condition;
  auto flip = [&](Reg reg, int64_t bits) {
    return add(layout, {.opcode = Xor,
                        .lhs = reg,
                        .rhs = builder.vector(bits, layout.laneBytes)});
  };
  bool inverts = false;
  if (!builder.hasMasks()) {
    if (condition >= Below) {
      // Flipping the sign bits turns the unsigned order into the signed one.
      lhs = flip(lhs, llvm::minIntN(layout.laneBytes * 8));
      rhs = flip(rhs, llvm::minIntN(layout.laneBytes * 8));
      condition = Condition(int(condition) - int(Below) + int(Less));
    }
    inverts =
        llvm::is_contained({NotEqual, LessOrEqual, GreaterOrEqual}, condition);
    if (condition == Less || condition == GreaterOrEqual)
      std::swap(lhs, rhs);
    condition = condition <= NotEqual ? Equal : Greater;
  }
  Reg mask = add(layout, {.opcode = Compare,
                          .lhs = lhs,
                          .rhs = rhs,
                          .control = uint8_t(condition)});
  return inverts ? flip(mask, -1) : mask;
}

/// Whether both instruction sets have it for integers of `laneBytes` bytes.
static bool hasInstruction(Opcode opcode, int laneBytes) {
  switch (opcode) {
  case Divide:
    return false;
  case Multiply:
  case Min:
  case Max:
  case ShiftRightSigned:
    return laneBytes == 4;
  case ShiftLeft:
  case ShiftRight:
    return laneBytes >= 4;
  default:
    return true;
  }
}

/// Takes each lane through the general registers, where no instruction exists
/// for the whole vector.
Reg Selector::laneByLane(Opcode opcode, Layout layout, Reg lhs, Reg rhs) {
  Layout single{Bank::Vector, layout.lanes, 1, layout.laneBytes};
  Parts lanes = eachPart(single, [&](int lane) {
    Reg left = laneOf(lhs, layout, lane, Bank::General),
        right = laneOf(rhs, layout, lane, Bank::General);
    return splat(scalarArithmetic(opcode, left, right, layout.laneBytes * 8),
                 single);
  });
  return pickLanes(lanes, single,
                   llvm::to_vector(llvm::seq<int64_t>(layout.lanes)));
}

Parts Selector::arithmetic(Opcode opcode, Operation *op) {
  Value result = op->getResult(0);
  Layout layout = layoutOf(result);
  Value last = op->getOperand(opcode == SquareRoot ? 0 : 1);
  Parts lhs = partsOf(op->getOperand(0)), rhs = partsOf(last);
  if (layout.bank == Bank::General)
    return {scalarArithmetic(opcode, lhs[0], rhs[0], bitsOf(result))};
  // x86 has no arithmetic on 16-bit floats, and only logic on masks.
  bool isFloat = opcode >= AddFloat;
  if (isFloat ? layout.laneBytes < 4
              : isMask(result) && !llvm::is_contained({And, Or, Xor}, opcode))
    return {};

  APInt count;
  bool shiftsAlike = opcode >= ShiftLeft && opcode <= ShiftRightSigned &&
                     matchPattern(last, m_ConstantInt(&count));
  return eachPart(layout, [&](int part) {
    if (!hasInstruction(opcode, layout.laneBytes))
      return laneByLane(opcode, layout, lhs[part], rhs[part]);
    return add(layout,
               {.opcode = opcode,
                .tied = opcode == Fma ? partsOf(op->getOperand(2))[part] : none,
                .lhs = opcode == SquareRoot ? none : lhs[part],
                .rhs = shiftsAlike ? builder.scalar(int64_t(
                                         count.getLimitedValue(generalBits)))
                                   : rhs[part]});
  });
}

Parts Selector::absolute(Value value) {
  Layout layout = layoutOf(value);
  Reg magnitude =
      builder.vector(llvm::maxIntN(layout.laneBytes * 8), layout.laneBytes);
  return eachPart(layout, [&](int part) {
    return add(layout,
               {.opcode = And, .lhs = partsOf(value)[part], .rhs = magnitude});
  });
}

Parts Selector::compare(arith::CmpIOp op) {
  Layout layout = layoutOf(op.getLhs());
  if (layout.bank == Bank::General) {
    Reg yes = builder.scalar(1), no = builder.scalar(0);
    return {choose(scalarTest(op), yes, no)};
  }
  if (isMask(op.getLhs()))
    return {};
  Parts lhs = partsOf(op.getLhs()), rhs = partsOf(op.getRhs());
  return eachPart(layout, [&](int part) {
    return resizeMask(compareIntegers(layout, Condition(op.getPredicate()),
                                      lhs[part], rhs[part]),
                      layout, layoutOf(op).laneBytes);
  });
}

/// Returns the immediate of vcmpps. Each is the kind that allows quiet NaNs.
static uint8_t encodePredicate(arith::CmpFPredicate predicate) {
  using enum arith::CmpFPredicate;
  switch (predicate) {
  case AlwaysFalse:
    return 0x0b;
  case OEQ:
    return 0x00;
  case OGT:
    return 0x1e;
  case OGE:
    return 0x1d;
  case OLT:
    return 0x11;
  case OLE:
    return 0x12;
  case ONE:
    return 0x0c;
  case ORD:
    return 0x07;
  case UEQ:
    return 0x08;
  case UGT:
    return 0x16;
  case UGE:
    return 0x15;
  case ULT:
    return 0x19;
  case ULE:
    return 0x1a;
  case UNE:
    return 0x04;
  case UNO:
    return 0x03;
  case AlwaysTrue:
    return 0x0f;
  }
  llvm_unreachable("arith has no other predicate");
}

Parts Selector::compare(arith::CmpFOp op) {
  Layout layout = layoutOf(op.getLhs());
  if (layout.laneBytes < 4)
    return {};
  return eachPart(layout, [&](int part) {
    Reg mask = add(layout, {.opcode = CompareFloat,
                            .lhs = partsOf(op.getLhs())[part],
                            .rhs = partsOf(op.getRhs())[part],
                            .control = encodePredicate(op.getPredicate())});
    if (isMask(op))
      return resizeMask(mask, layout, layoutOf(op).laneBytes);
    // A scalar condition lives in a general register.
    Reg yes = builder.vector({1}, 1), no = builder.zeros();
    return builder.general(ToGeneral, none, blend(layout, mask, yes, no));
  });
}

/// x86's minimum is exactly `yes < no ? yes : no`, and its maximum likewise.
static std::optional<Opcode> asExtremum(arith::SelectOp op) {
  auto test = op.getCondition().getDefiningOp<arith::CmpFOp>();
  if (!test || (test.getPredicate() != arith::CmpFPredicate::OLT &&
                test.getPredicate() != arith::CmpFPredicate::OGT))
    return std::nullopt;
  Value less = test.getLhs(), greater = test.getRhs();
  if (test.getPredicate() == arith::CmpFPredicate::OGT)
    std::swap(less, greater);
  if (op.getTrueValue() == less && op.getFalseValue() == greater)
    return MinFloat;
  if (op.getTrueValue() == greater && op.getFalseValue() == less)
    return MaxFloat;
  return std::nullopt;
}

Parts Selector::select(arith::SelectOp op) {
  Layout layout = layoutOf(op);
  Parts yes = partsOf(op.getTrueValue()), no = partsOf(op.getFalseValue());
  if (layout.bank == Bank::General)
    return {choose(testOf(op.getCondition()), yes[0], no[0])};
  if (isMask(op))
    return {};
  std::optional<Opcode> extremum = asExtremum(op);
  return eachPart(layout, [&](int part) {
    if (extremum)
      return add(layout,
                 {.opcode = *extremum, .lhs = yes[part], .rhs = no[part]});
    return blend(layout, maskFor(op.getCondition(), part, layout), yes[part],
                 no[part]);
  });
}

Parts Selector::castInteger(Operation *op, bool isSigned) {
  Value in = op->getOperand(0), out = op->getResult(0);
  Layout from = layoutOf(in), to = layoutOf(out);
  Parts parts = partsOf(in);
  if (from.bank == Bank::General)
    return {bitsOf(in) < bitsOf(out) ? extend(parts[0], bitsOf(in), isSigned)
                                     : parts[0]};
  return eachPart(from, [&](int part) {
    if (isMask(in)) {
      Reg yes = builder.vector(isSigned ? -1 : 1, to.laneBytes),
          no = builder.zeros();
      return blend(to, maskFor(in, part, to), yes, no);
    }
    if (!isMask(out))
      return resize(parts[part], from, to.laneBytes,
                    isSigned ? SignExtend : ZeroExtend);
    // A cast to a mask keeps the lowest bit of each lane.
    Reg one = builder.vector({1}, from.laneBytes);
    Reg lowest = add(from, {.opcode = And, .lhs = parts[part], .rhs = one});
    return resizeMask(compareIntegers(from, Condition::Equal, lowest, one),
                      from, to.laneBytes);
  });
}

Parts Selector::castFloat(Operation *op) {
  Layout from = layoutOf(op->getOperand(0)), to = layoutOf(op->getResult(0));
  bool widens = to.laneBytes == from.laneBytes * 2;
  if (!widens && from.laneBytes != to.laneBytes * 2)
    return {};
  return eachPart(from, [&](int part) {
    return add(widens ? to : from, {.opcode = widens ? WidenFloat : NarrowFloat,
                                    .rhs = partsOf(op->getOperand(0))[part]});
  });
}

Parts Selector::castBits(arith::BitcastOp op) {
  Layout to = layoutOf(op);
  Parts parts = partsOf(op.getIn());
  if (builder[parts[0]].bank == to.bank)
    return parts;
  return {to.bank == Bank::Vector ? splat(parts[0], to)
                                  : builder.general(ToGeneral, none, parts[0])};
}

Parts Selector::broadcast(vector::BroadcastOp op) {
  Layout layout = layoutOf(op);
  Value scalar = op.getSource();
  if (isMask(op))
    return isMask(scalar)
               ? Parts()
               : Parts(layout.parts,
                       maskFor(scalar, 0,
                               layout.withLaneBytes(layout.laneBytes)));
  if (scalar.getType() == op.getType())
    return partsOf(scalar);
  // An integer that has just been loaded need not pass a general register.
  auto loaded = scalar.getDefiningOp<memref::LoadOp>();
  Parts first = loaded && loaded->getNextNode() == op
                    ? load(loaded.getMemRef(), loaded.getIndices(),
                           {Bank::Vector, 1, 1, layout.laneBytes})
                    : partsOf(scalar);
  return Parts(layout.parts, splat(first[0], layout));
}

Parts Selector::shuffle(vector::ShuffleOp op) {
  if (isMask(op) || op.getV1().getType() != op.getV2().getType())
    return {};
  Layout from = layoutOf(op.getV1()), to = layoutOf(op);
  Parts both = partsOf(op.getV1());
  both.append(partsOf(op.getV2()));
  return eachPart(to, [&](int part) {
    return pickLanes(both, from, op.getMask().slice(part * to.lanes, to.lanes));
  });
}

Parts Selector::extract(vector::ExtractOp op) {
  if (isMask(op.getSource()) || op.getNumIndices() != 1 ||
      op.hasDynamicPosition())
    return {};
  return {laneOf(partsOf(op.getSource()), layoutOf(op.getSource()),
                 op.getStaticPosition().front(), layoutOf(op).bank)};
}

Parts Selector::pairDot(Value lhs, Value rhs, Value sum) {
  Layout layout = layoutOf(sum);
  return eachPart(layout, [&](int part) {
    // With twice the lanes, the factors may be split in another way.
    auto pairs = [&](Value factors) {
      int64_t count = 2 * layout.lanes;
      return pickLanes(
          partsOf(factors), layoutOf(factors),
          llvm::to_vector<32>(llvm::seq(part * count, (part + 1) * count)));
    };
    return add(layout, {.opcode = PairDot,
                        .tied = partsOf(sum)[part],
                        .lhs = pairs(lhs),
                        .rhs = pairs(rhs)});
  });
}

} // namespace opsmith::codegen::x86
