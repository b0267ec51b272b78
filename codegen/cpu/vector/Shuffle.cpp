#include "codegen/cpu/vector/Shuffle.h"

#include "dialect/Assert.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/BitVector.h"
#include "llvm/ADT/IntEqClasses.h"

using namespace mlir;

namespace opsmith::codegen {
namespace {

class Network {
public:
  Network(ops::IndexBuilder &builder, ArrayRef<Lanes> wanted, int elements)
      : builder(builder), wanted(wanted), results(wanted.size()),
        places(elements) {}

  /// Makes the `targets`, which number vectors of `wanted`.
  void route(ArrayRef<Register> sources, ArrayRef<int> targets);
  SmallVector<Value> takeResults() { return std::move(results); }

private:
  struct Place {
    int source, lane;
  };

  SmallVector<int> sourcesOf(int target) const;
  Value gather(ArrayRef<Register> sources, int target);
  SmallVector<Register> neededBy(ArrayRef<Register> sources,
                                 ArrayRef<int> targets) const;
  std::optional<Register> merge(const Register &first, const Register &second);
  void halve(ArrayRef<Register> sources, ArrayRef<int> targets);

  ops::IndexBuilder &builder;
  ArrayRef<Lanes> wanted;
  SmallVector<Value> results;
  /// Where each element is among the sources of the current step.
  SmallVector<Place> places;
};

} // namespace

SmallVector<int> Network::sourcesOf(int target) const {
  SmallVector<int> sources;
  for (int element : wanted[target])
    if (element != anyElement &&
        !llvm::is_contained(sources, places[element].source))
      sources.push_back(places[element].source);
  return sources;
}

/// Takes the elements of one source after another straight to their lanes.
Value Network::gather(ArrayRef<Register> sources, int target) {
  const Lanes &lanes = wanted[target];
  auto width = int64_t(lanes.size());
  SmallVector<int64_t> mask(width, vector::ShuffleOp::kPoisonIndex);
  auto take = [&](int source, int64_t firstLane) {
    for (auto [lane, element] : llvm::enumerate(lanes))
      if (element != anyElement && places[element].source == source)
        mask[lane] = firstLane + places[element].lane;
  };
  SmallVector<int> used = sourcesOf(target);
  OPSMITH_ASSERT(!used.empty());
  Value result = sources[used.front()].value;
  take(used.front(), 0);
  if (used.size() == 1 && llvm::any_of(llvm::seq(width), [&](int64_t lane) {
        return mask[lane] >= 0 && mask[lane] != lane;
      }))
    return vector::ShuffleOp::create(builder, result, result, mask);
  for (int source : llvm::drop_begin(used)) {
    take(source, width);
    result =
        vector::ShuffleOp::create(builder, result, sources[source].value, mask);
    for (int64_t lane : llvm::seq(width))
      if (mask[lane] >= 0)
        mask[lane] = lane;
  }
  return result;
}

SmallVector<Register> Network::neededBy(ArrayRef<Register> sources,
                                        ArrayRef<int> targets) const {
  llvm::BitVector needed(places.size());
  for (int target : targets)
    for (int element : wanted[target])
      if (element != anyElement)
        needed.set(element);
  SmallVector<Register> live;
  for (Register source : sources) {
    for (int &element : source.lanes)
      if (element != anyElement && !needed[element])
        element = anyElement;
    if (llvm::count(source.lanes, anyElement) < int64_t(source.lanes.size()))
      live.push_back(std::move(source));
  }
  return live;
}

/// One of the two keeps its lanes, and the other fills the gaps in order. In a
/// transpose that gives the shuffles that every instruction set has.
std::optional<Register> Network::merge(const Register &first,
                                       const Register &second) {
  bool firstStays = first.lanes.front() != anyElement;
  Register merged = firstStays ? first : second;
  const Register &moved = firstStays ? second : first;
  auto width = int64_t(merged.lanes.size());
  SmallVector<int64_t> mask;
  for (auto [lane, element] : llvm::enumerate(merged.lanes))
    mask.push_back(element == anyElement ? vector::ShuffleOp::kPoisonIndex
                                         : int64_t(lane));
  int *gap = merged.lanes.begin();
  for (auto [lane, element] : llvm::enumerate(moved.lanes)) {
    if (element == anyElement)
      continue;
    gap = std::find(gap, merged.lanes.end(), anyElement);
    if (gap == merged.lanes.end())
      return std::nullopt;
    *gap = element;
    mask[gap - merged.lanes.begin()] = width + int64_t(lane);
  }
  merged.value =
      vector::ShuffleOp::create(builder, merged.value, moved.value, mask);
  return merged;
}

/// Each half of the targets needs about half of each source, so pairs of
/// sources merge, and the problem halves on both sides.
void Network::halve(ArrayRef<Register> sources, ArrayRef<int> targets) {
  size_t middle = llvm::PowerOf2Ceil(targets.size()) / 2;
  std::array halves = {targets.take_front(middle), targets.drop_front(middle)};
  std::array<SmallVector<Register>, 2> merged;
  for (auto [half, next] : llvm::zip(halves, merged)) {
    SmallVector<Register> live = neededBy(sources, half);
    size_t distance = half.size() == 1 ? live.size() : (live.size() + 1) / 2;
    for (size_t first = 0; first < distance; ++first) {
      next.push_back(live[first]);
      if (first + distance >= live.size())
        continue;
      if (std::optional<Register> both =
              merge(live[first], live[first + distance]))
        next.back() = *both;
      else
        next.push_back(live[first + distance]);
    }
  }
  for (auto [half, next] : llvm::zip(halves, merged))
    route(next, half);
}

void Network::route(ArrayRef<Register> sources, ArrayRef<int> targets) {
  for (auto [number, source] : llvm::enumerate(sources))
    for (auto [lane, element] : llvm::enumerate(source.lanes))
      if (element != anyElement)
        places[element] = {int(number), int(lane)};

  // Targets that share no source are separate problems.
  llvm::IntEqClasses linked(sources.size());
  SmallVector<std::pair<int, int>> hard;
  for (int target : targets) {
    SmallVector<int> used = sourcesOf(target);
    if (used.size() <= 2 || targets.size() == 1) {
      results[target] = gather(sources, target);
      continue;
    }
    for (int source : used)
      linked.join(used.front(), source);
    hard.emplace_back(target, used.front());
  }
  linked.compress();
  SmallVector<SmallVector<int>> groups(linked.getNumClasses());
  for (auto [target, source] : hard)
    groups[linked[source]].push_back(target);
  for (ArrayRef<int> group : groups)
    if (group.size() > 1)
      halve(sources, group);
    else if (!group.empty())
      route(sources, group);
}

SmallVector<Value> shuffleInto(ops::IndexBuilder &builder,
                               ArrayRef<Register> sources,
                               ArrayRef<Lanes> wanted) {
  int elements = 0;
  for (const Register &source : sources)
    elements = std::max(elements, *llvm::max_element(source.lanes) + 1);
  Network network(builder, wanted, elements);
  network.route(sources, llvm::to_vector(llvm::seq(int(wanted.size()))));
  return network.takeResults();
}

} // namespace opsmith::codegen
