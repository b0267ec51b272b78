#include "compiler/schedule/cpu/RegisterTiles.h"

using namespace mlir;

namespace opsmith::schedule {

/// More than this many multiply-adds in one body compile too slowly.
static constexpr int64_t mostTerms = 256;

namespace {

class Enumerator {
public:
  Enumerator(const LoopNest &nest,
             function_ref<void(const RegisterTile &)> visit);
  void run();

private:
  /// Axes by the inputs that vary along them.
  enum Kind : uint8_t { Lhs = 1, Rhs = 2, Both = 3 };

  int kindOf(int axis) const;
  void tryLanes(const AxisList &lanes);
  void addRows(RegisterTile tile, ArrayRef<int> kinds);
  void addPartialRows(RegisterTile tile, int axis, ArrayRef<int> laterKinds);
  int64_t roomFor(const RegisterTile &tile) const;
  bool fitsRegisters(const RegisterTile &tile) const;
  void unroll(RegisterTile tile);

  const LoopNest &nest;
  function_ref<void(const RegisterTile &)> visit;
  /// The parallel axes of each kind, from the fastest in the output.
  std::array<AxisList, 4> axesOfKind;
  /// Axes along which terms must be skipped, and never multiplied by zero.
  SmallVector<bool, 16> isExact;
  AxisList taps;
};

} // namespace

bool hasLanesAlongSum(const LoopNest &nest, const RegisterTile &tile) {
  return !tile.lanes.empty() && nest.isSummed(tile.lanes.front());
}

int64_t termsOf(const LoopNest &nest, const RegisterTile &tile) {
  return tile.sums * (hasLanesAlongSum(nest, tile) ? tile.vectors : 1);
}

Enumerator::Enumerator(const LoopNest &nest,
                       function_ref<void(const RegisterTile &)> visit)
    : nest(nest), visit(visit), isExact(nest.rank()) {
  for (int axis : nest.out().fastest)
    axesOfKind[kindOf(axis)].push_back(axis);
  if (nest.ins().size() == 2)
    for (const Operand::Subscript &subscript : nest.ins()[1].subscripts)
      for (auto [axis, coefficient] : subscript.terms)
        isExact[axis] |= subscript.checked;
  for (int axis : llvm::seq(nest.rank()))
    if (nest.isSummed(axis) && nest.form.axes[axis].extent.constantOr(0) > 1 &&
        nest.extents[axis] <= 16 && (nest.weights() || nest.ins().size() == 1))
      taps.push_back(axis);
}

int Enumerator::kindOf(int axis) const {
  int kind = 0;
  for (auto [number, in] : llvm::enumerate(nest.ins()))
    kind |= int(in.uses(axis)) << number;
  return kind;
}

/// How many times as many sums fit in the registers.
int64_t Enumerator::roomFor(const RegisterTile &tile) const {
  int64_t registers = nest.target.getRegisters() - 1 - !nest.target.getFma();
  if (nest.ins().size() == 1)
    return std::min<int64_t>(registers / 2, 8) / tile.sums;
  // One input's vectors stay in registers beside the sums. Many rows of one
  // vector would wait for their loads.
  return std::min<int64_t>(std::max((registers - tile.sums) / tile.sums,
                                    registers / (tile.sums + 1)),
                           nest.target.getRegisters() / 2);
}

/// A window that slides over rows keeps its elements in registers from one
/// unrolled tap to the next.
bool Enumerator::fitsRegisters(const RegisterTile &tile) const {
  const Operand &windows = nest.ins().front();
  bool slides = llvm::any_of(
      windows.subscripts, [&](const Operand::Subscript &subscript) {
        return llvm::count_if(subscript.terms, [&](auto term) {
                 return tile.sizes[term.first] > 1 && !tile.isLane(term.first);
               }) > 1;
      });
  Sizes rows = tile.sizes;
  for (int axis : tile.lanes)
    rows[axis] = 1;
  double held =
      slides ? windows.elements(rows) *
                   double(tile.variesAlongLanes(windows) ? tile.vectors : 1)
             : 0;
  return double(tile.sums) + held <= double(nest.target.getRegisters() - 2) ||
         !slides;
}

void Enumerator::unroll(RegisterTile tile) {
  // A phase in registers takes its taps along, so that constants settle which
  // terms there are.
  int64_t terms = termsOf(nest, tile);
  if (nest.ins().size() == 2)
    for (const Operand::Subscript &subscript : nest.ins()[1].subscripts) {
      if (!subscript.checked || llvm::all_of(subscript.terms, [&](auto term) {
            return tile.sizes[term.first] == 1;
          }))
        continue;
      for (auto [axis, coefficient] : subscript.terms) {
        if (nest.isSummed(axis))
          terms *= tile.sizes[axis] = nest.extents[axis];
        else if (tile.sizes[axis] != nest.extents[axis])
          return;
      }
    }
  if (terms > mostTerms || !fitsRegisters(tile))
    return;
  visit(tile);
  bool grew = false;
  for (int axis : llvm::reverse(taps))
    if (tile.sizes[axis] == 1 && !isExact[axis] &&
        terms * nest.extents[axis] <= mostTerms / 2) {
      terms *= tile.sizes[axis] = nest.extents[axis];
      grew = true;
    }
  // LLVM starts a tap's loads during the one before, in a spare register.
  int64_t held = std::min(tile.vectors, tile.sums / tile.vectors) + 1;
  if (grew && fitsRegisters(tile) &&
      tile.sums + held < nest.target.getRegisters())
    visit(tile);
}

void Enumerator::addPartialRows(RegisterTile tile, int axis,
                                ArrayRef<int> laterKinds) {
  int64_t extent = nest.extents[axis], sums = tile.sums;
  int64_t most = std::min(roomFor(tile), extent);
  if (most < 2)
    return;
  SmallVector<int64_t, 4> sizes{tilesOf(extent, tilesOf(extent, most))};
  for (int64_t size = most; size >= 2 && 2 * size > most; --size)
    if (extent % size == 0) {
      sizes.push_back(size);
      break;
    }
  // Leave room for the other input's rows.
  if (!laterKinds.empty())
    sizes.append({std::min<int64_t>(2, most), std::min<int64_t>(4, most)});
  llvm::sort(sizes);
  sizes.erase(llvm::unique(sizes), sizes.end());
  for (int64_t size : sizes) {
    tile.sizes[axis] = size;
    tile.sums = sums * size;
    addRows(tile, laterKinds);
  }
}

/// For each kind in turn: no rows, or some short axes whole and then a part of
/// one more.
void Enumerator::addRows(RegisterTile tile, ArrayRef<int> kinds) {
  if (kinds.empty())
    return unroll(tile);
  AxisList axes = axesOfKind[kinds.front()];
  llvm::erase_if(axes, [&](int axis) { return tile.isLane(axis); });
  if (axes.empty() || kinds.size() > 1 || roomFor(tile) < 4)
    addRows(tile, kinds.drop_front());
  for (auto [number, next] : llvm::enumerate(axes)) {
    for (int axis : ArrayRef(axes).drop_front(number))
      addPartialRows(tile, axis, kinds.drop_front());
    if (nest.isOpen(next) || nest.extents[next] > roomFor(tile))
      continue;
    tile.sizes[next] = nest.extents[next];
    tile.sums *= nest.extents[next];
  }
}

void Enumerator::tryLanes(const AxisList &lanes) {
  RegisterTile tile{Sizes(nest.rank(), 1), lanes};
  int64_t inner = 1;
  for (int axis : lanes) {
    if (isExact[axis] || (axis != lanes.front() && nest.isOpen(axis)))
      return;
    if (axis != lanes.front())
      inner *= tile.sizes[axis] = nest.extents[axis];
  }
  SmallVector<int, 2> kinds;
  for (int kind : {Rhs, Lhs})
    if (kindOf(lanes.front()) != kind || nest.ins().size() == 1)
      kinds.push_back(kind);
  int64_t extent = nest.extents[lanes.front()],
          previous = int64_t(lanes.size() > 1);
  int64_t most = nest.target.getRegisters() / 4;
  for (int64_t vectors = 1; vectors <= most; ++vectors) {
    int64_t size = std::min(extent, vectors * nest.width / inner);
    if (size <= previous)
      continue;
    previous = tile.sizes[lanes.front()] = size;
    tile.vectors = tilesOf(size * inner, nest.width);
    tile.sums = nest.isSummed(lanes.front()) ? 1 : tile.vectors;
    addRows(tile, kinds);
  }
}

void Enumerator::run() {
  // It always applies, and it is all that there is without axes or lanes.
  unroll({Sizes(nest.rank(), 1)});
  if (nest.width == 1)
    return;
  bool canSpread = nest.form.combiner == ops::Combiner::Fma ||
                   nest.form.combiner == ops::Combiner::Add;
  for (int axis : llvm::seq(nest.rank()))
    if (!nest.isSummed(axis) ||
        (canSpread && nest.extents[axis] >= nest.width / 2 &&
         nest.ins().back().strides[axis] == 1))
      tryLanes({axis});
  for (const AxisList &axes : axesOfKind) {
    AxisList lanes;
    int64_t inner = 1;
    for (int axis : axes) {
      lanes.insert(lanes.begin(), axis);
      if (lanes.size() > 1)
        tryLanes(lanes);
      inner *= nest.extents[axis];
      // Lanes over rows of a window need a copy for each tap, so only short
      // rows share a vector.
      if (inner > (nest.slidesAlong(axis) ? nest.width / 2 : 4 * nest.width))
        break;
    }
  }
  // Groups of a few channels, side by side.
  const AxisList &fastest = nest.out().fastest;
  if (fastest.size() > 1 && kindOf(fastest[1]) == Both &&
      kindOf(fastest[0]) != Both && nest.extents[fastest[0]] < nest.width)
    tryLanes({fastest[1], fastest[0]});
}

void forEachRegisterTile(const LoopNest &nest,
                         function_ref<void(const RegisterTile &)> visit) {
  Enumerator(nest, visit).run();
}

} // namespace opsmith::schedule
