#include "dialect/Index.h"

#include "dialect/FoldValue.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Interfaces/LoopLikeInterface.h"

#include <algorithm>

using namespace mlir;

namespace opsmith::ops {

static int64_t saturate(__int128 value) {
  return int64_t(std::clamp<__int128>(value, -INT64_MAX, INT64_MAX));
}

template <typename Op>
Value IndexBuilder::shared(Value lhs, Value rhs) {
  InsertionGuard guard(*this);
  hoistAbove({lhs, rhs});
  Operation *&op = built[{TypeID::get<Op>(), lhs, rhs, getBlock()}];
  if (!op)
    op = Op::create(*this, lhs, rhs);
  else if (getInsertionPoint() != getBlock()->end() &&
           !op->isBeforeInBlock(&*getInsertionPoint()))
    return Op::create(*this, lhs, rhs);
  return op->getResult(0);
}

template <typename Op>
Index Index::apply(Index lhs, Index rhs) {
  IndexBuilder *builder = lhs.term ? lhs.builder : rhs.builder;
  Value left = builder->value(lhs);
  return {builder, builder->shared<Op>(left, builder->value(rhs)), 0};
}

int64_t Index::upperBound() const {
  constexpr int64_t unbounded = INT64_MAX;
  auto boundOfIndex = [](Index index, auto &&boundOfTerm) {
    int64_t bound = index.term ? boundOfTerm(index.term) : 0;
    return bound == unbounded ? bound
                              : saturate(__int128(bound) + index.addend);
  };
  auto rule = [&](Value value, auto &boundOf) -> int64_t {
    Operation *op = value.getDefiningOp();
    if (!isa_and_present<arith::MinSIOp, arith::AddIOp, arith::MulIOp>(op))
      return unbounded;
    int64_t lhs = boundOfIndex(builder->index(op->getOperand(0)), boundOf),
            rhs = boundOfIndex(builder->index(op->getOperand(1)), boundOf);
    if (isa<arith::MinSIOp>(op))
      return std::min(lhs, rhs);
    if (isa<arith::AddIOp>(op) && std::max(lhs, rhs) < unbounded)
      return saturate(__int128(lhs) + rhs);
    // A factor on the right that has a bound is a constant or a count.
    if (isa<arith::MulIOp>(op) && lhs >= 0 && rhs > 0 && rhs < unbounded)
      return saturate(__int128(lhs) * rhs);
    return unbounded;
  };
  return boundOfIndex(
      *this, [&](Value value) { return foldValue<int64_t>(value, rule); });
}

Index operator+(Index lhs, Index rhs) {
  Index sum = lhs.term ? lhs : rhs;
  if (lhs.term && rhs.term)
    sum = Index::apply<arith::AddIOp>(lhs.variable(), rhs.variable());
  sum.addend = saturate(__int128(lhs.addend) + rhs.addend);
  return sum;
}

Index operator-(Index lhs, Index rhs) {
  Index difference = lhs;
  if (lhs.term == rhs.term)
    difference = 0;
  else if (rhs.term)
    difference = Index::apply<arith::SubIOp>(lhs.variable(), rhs.variable());
  difference.addend = saturate(__int128(lhs.addend) - rhs.addend);
  return difference;
}

Index operator*(Index lhs, Index rhs) {
  if (lhs.term && rhs.term)
    return Index::apply<arith::MulIOp>(lhs, rhs);
  if (rhs.term)
    std::swap(lhs, rhs);
  Index product = rhs.is(0) ? 0 : lhs;
  if (product.term && !rhs.is(1))
    product = Index::apply<arith::MulIOp>(lhs.variable(), rhs);
  product.addend = saturate(__int128(lhs.addend) * rhs.addend);
  return product;
}

Index min(Index lhs, Index rhs) {
  if (lhs.term == rhs.term)
    return lhs.addend < rhs.addend ? lhs : rhs;
  return Index::apply<arith::MinSIOp>(lhs, rhs);
}

Index max(Index lhs, Index rhs) {
  if (lhs.term == rhs.term)
    return lhs.addend > rhs.addend ? lhs : rhs;
  return Index::apply<arith::MaxSIOp>(lhs, rhs);
}

Index floorDiv(Index dividend, Index divisor) {
  if (divisor.is(1))
    return dividend;
  if (!dividend.term && !divisor.term)
    return llvm::divideFloorSigned(dividend.addend, divisor.addend);
  if (auto product = dividend.term
                         ? dividend.term.getDefiningOp<arith::MulIOp>()
                         : nullptr;
      product && !divisor.term)
    if (int64_t factor =
            dividend.builder->index(product.getRhs()).constantOr(1);
        factor % divisor.addend == 0)
      return dividend.builder->index(product.getLhs()) *
                 (factor / divisor.addend) +
             floorDiv(dividend.addend, divisor);
  // Keeps the bound evident.
  auto bounded = [&](Index quotient) {
    int64_t bound = divisor.term ? INT64_MAX : dividend.upperBound();
    return bound == INT64_MAX ? quotient
                              : min(quotient, floorDiv(bound, divisor));
  };
  if (!divisor.term && llvm::isPowerOf2_64(divisor.addend))
    return bounded(
        Index::apply<arith::ShRSIOp>(dividend, llvm::Log2_64(divisor.addend)));
  // Division truncates. Complementing a negative dividend, and the quotient
  // again, makes it round down.
  if (!dividend.term) {
    IndexBuilder *builder = divisor.builder;
    dividend = {builder, builder->value(dividend), 0};
  }
  Index sign = Index::apply<arith::ShRSIOp>(dividend, 63);
  Index quotient = Index::apply<arith::DivUIOp>(
      Index::apply<arith::XOrIOp>(dividend, sign), divisor);
  return bounded(Index::apply<arith::XOrIOp>(quotient, sign));
}

SmallVector<Value> dynamicValues(ArrayRef<Index> indices) {
  SmallVector<Value> values;
  for (const Index &index : indices)
    if (index.term)
      values.push_back(index.builder->value(index));
  return values;
}

SmallVector<int64_t> staticValues(ArrayRef<Index> indices) {
  return llvm::map_to_vector(indices, [](const Index &index) {
    return index.constantOr(ShapedType::kDynamic);
  });
}

IndexBuilder::IndexBuilder(Block &entry)
    : ImplicitLocOpBuilder(entry.getParentOp()->getLoc(), &entry, entry.end()),
      entry(entry) {
  for (Operation &op : entry) {
    auto known = dyn_cast<arith::ConstantOp>(op);
    if (!known)
      break;
    constants.try_emplace(known.getValue(), known);
  }
}

static std::optional<int64_t> constantOf(Value value) {
  if (auto op = value.getDefiningOp<arith::ConstantOp>())
    return cast<IntegerAttr>(op.getValue()).getInt();
  return std::nullopt;
}

Index IndexBuilder::index(Value value) {
  if (std::optional<int64_t> known = constantOf(value))
    return *known;
  if (auto sum = value.getDefiningOp<arith::AddIOp>())
    if (std::optional<int64_t> addend = constantOf(sum.getRhs()))
      return index(sum.getLhs()) + *addend;
  return {this, value, 0};
}

Indices IndexBuilder::indices(ArrayRef<int64_t> statics, ValueRange dynamics) {
  Indices result;
  auto next = dynamics.begin();
  for (int64_t known : statics)
    result.push_back(ShapedType::isDynamic(known) ? index(*next++) : known);
  return result;
}

Value IndexBuilder::value(Index index) {
  if (index.term && index.addend == 0)
    return index.term;
  Value addend = constant(getIndexAttr(index.addend));
  return index.term ? shared<arith::AddIOp>(index.term, addend) : addend;
}

Value IndexBuilder::constant(TypedAttr attribute) {
  Value &value = constants[attribute];
  if (!value) {
    InsertionGuard guard(*this);
    setInsertionPointToStart(&entry);
    value = arith::ConstantOp::create(*this, attribute);
  }
  return value;
}

void IndexBuilder::hoistAbove(ValueRange values) {
  for (Block *block = getBlock(); llvm::none_of(
           values,
           [&](Value value) { return value.getParentBlock() == block; });
       block = block->getParentOp()->getBlock()) {
    Operation *parent = block->getParentOp();
    if (isa<LoopLikeOpInterface>(parent))
      setInsertionPoint(parent);
    else if (!parent->hasAttr(oftenTaken))
      return;
  }
}

} // namespace opsmith::ops
