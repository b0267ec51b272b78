// A shuffle is one instruction if some instruction matches it, and is else
// split into simpler shuffles. A word has 4 bytes, and a block 16.
#include "codegen/emit/x86/Shuffles.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/bit.h"

#include <optional>

using namespace llvm;

namespace opsmith::codegen::x86 {

static constexpr int wordBytes = 4, blockWords = blockBytes / wordBytes;

/// Narrows `known` to `wanted`, unless they disagree.
static bool agree(Pick &known, Pick wanted) {
  if (known.isAny())
    known = wanted;
  return known == wanted;
}

/// The same picks in units of `unit`, a power of two, if those stay whole.
static std::optional<Picks> inUnits(ArrayRef<Pick> picks, int unit) {
  int shift = countr_zero(unsigned(unit));
  Picks units(picks.size() >> shift);
  for (int place = 0; place < std::ssize(picks); ++place) {
    Pick pick = picks[place];
    if (!pick.isAny() &&
        (((pick.position ^ place) & (unit - 1)) != 0 ||
         !agree(units[place >> shift], {pick.source, pick.position >> shift})))
      return std::nullopt;
  }
  return units;
}

Picks toBytes(ArrayRef<Pick> units, int unit) {
  Picks bytes(units.size() * unit);
  for (auto [place, pick] : enumerate(units))
    for (int byte = 0; byte < unit && !pick.isAny(); ++byte)
      bytes[place * unit + byte] = {pick.source, pick.position * unit + byte};
  return bytes;
}

/// Whether `holds(place, position)` for each pick that matters.
template <typename Holds>
static bool allPicks(ArrayRef<Pick> picks, Holds holds) {
  for (int place = 0; place < std::ssize(picks); ++place)
    if (!picks[place].isAny() && !holds(place, picks[place].position))
      return false;
  return true;
}

/// The one source of `picks`, or `fallback` if any will do, or else none.
static Reg soleSource(ArrayRef<Pick> picks, Reg fallback) {
  Pick sole;
  for (Pick pick : picks)
    if (!pick.isAny() && !agree(sole, {pick.source}))
      return none;
  return sole.isAny() ? fallback : sole.source;
}

namespace {

/// Each `try` returns none if it does not apply.
class Shuffle {
public:
  Shuffle(Builder &builder, Picks picks);
  Reg build();

private:
  int width() const { return int(bytes.size()); }
  bool isUnary() const { return sources.size() == 1; }
  bool staysInBlocks() const {
    return allPicks(bytes, [](int place, int position) {
      return place / blockBytes == position / blockBytes;
    });
  }
  Reg add(Instruction instruction) {
    instruction.bank = Bank::Vector;
    instruction.bytes = width();
    return builder.add(instruction);
  }

  Reg blend();
  Reg tryBroadcast();
  Reg tryHalves(Opcode opcode, ArrayRef<Pick> units);
  Reg tryUnpack(ArrayRef<Pick> block);
  Reg tryBlockPattern(ArrayRef<Pick> words);
  Reg tryBlocks(ArrayRef<Pick> words);
  Reg tryMerging(ArrayRef<Pick> words);
  Reg permute(Opcode opcode, ArrayRef<Pick> units, int lane);
  void moveIntoPlace(ArrayRef<Reg> moved);
  void moveIntoUnits(int unit);

  Builder &builder;
  Picks bytes;
  SmallVector<Reg> sources;
};

} // namespace

Shuffle::Shuffle(Builder &builder, Picks picks)
    : builder(builder), bytes(std::move(picks)) {
  int last = blockBytes - 1;
  for (int place = 0; place < width(); ++place) {
    Pick pick = bytes[place];
    if (pick.isAny())
      continue;
    last = std::max({last, place, pick.position});
    if (!is_contained(sources, pick.source))
      sources.push_back(pick.source);
  }
  bytes.resize(bit_ceil(unsigned(last + 1)));
}

Reg Shuffle::blend() {
  std::optional<Picks> words = inUnits(bytes, wordBytes);
  SmallVector<bool, 64> isSecond;
  for (Pick pick : words ? *words : bytes)
    isSecond.push_back(pick.source == sources[1]);
  Instruction blend{.opcode = Opcode::Blend,
                    .lane = words ? wordBytes : 1,
                    .lhs = sources[0],
                    .rhs = sources[1]};
  if (words && !builder.hasMasks()) {
    blend.opcode = Opcode::BlendWords;
    for (auto [place, isSet] : enumerate(isSecond))
      blend.control |= int(isSet) << place;
  } else {
    blend.extra = builder.mask(isSecond, blend.lane);
  }
  return add(blend);
}

Reg Shuffle::tryBroadcast() {
  for (int unit = 1; isUnary() && unit < width(); unit *= 2)
    if (allPicks(bytes, [&](int place, int position) {
          return position == (place & (unit - 1));
        }))
      return add(
          {.opcode = Opcode::Broadcast, .lane = unit, .rhs = sources[0]});
  return none;
}

/// For instructions that fill the low half from `lhs` and the high from `rhs`.
Reg Shuffle::tryHalves(Opcode opcode, ArrayRef<Pick> units) {
  size_t half = units.size() / 2;
  Instruction shuffle{.opcode = opcode,
                      .lhs = soleSource(units.take_front(half), sources[0]),
                      .rhs = soleSource(units.drop_front(half), sources[0])};
  if (shuffle.lhs == none || shuffle.rhs == none)
    return none;
  for (auto [place, pick] : enumerate(units))
    shuffle.control |= pick.position << (place * half);
  return add(shuffle);
}

Reg Shuffle::tryUnpack(ArrayRef<Pick> block) {
  Reg even = soleSource({block[0], block[2]}, sources[0]),
      odd = soleSource({block[1], block[3]}, sources[0]);
  for (int first : {0, 2})
    if (even != none && odd != none &&
        allPicks(block, [&](int place, int position) {
          return position == first + place / 2;
        }))
      return add({.opcode = first ? Opcode::UnpackHigh : Opcode::UnpackLow,
                  .lhs = even,
                  .rhs = odd});
  return none;
}

/// Where every block does the same with its own words.
Reg Shuffle::tryBlockPattern(ArrayRef<Pick> words) {
  std::array<Pick, blockWords> block;
  for (auto [place, pick] : enumerate(words))
    if (!pick.isAny() &&
        (pick.position / blockWords != int(place) / blockWords ||
         !agree(block[place % blockWords],
                {pick.source, pick.position % blockWords})))
      return none;
  Reg result = tryHalves(Opcode::ShuffleWords, block);
  return result != none ? result : tryUnpack(block);
}

Reg Shuffle::tryBlocks(ArrayRef<Pick> words) {
  std::optional<Picks> blocks = inUnits(words, blockWords);
  return blocks ? tryHalves(Opcode::ShuffleBlocks, *blocks) : none;
}

/// Where a blend or a vshufps can bring all the words into one register, one
/// permutation does the rest.
Reg Shuffle::tryMerging(ArrayRef<Pick> words) {
  // Which words of a block each source gives.
  std::array<unsigned, 2> given{};
  std::array<bool, 2> moves{};
  for (auto [place, pick] : enumerate(words)) {
    if (pick.isAny())
      continue;
    given[pick.source == sources[1]] |= 1 << pick.position % blockWords;
    moves[pick.source == sources[1]] |= pick.position != int(place);
  }
  // If only one source moves, moving it and blending is as short.
  if (!moves[0] || !moves[1])
    return none;
  auto blended = [](Pick pick) { return pick.position; };
  auto packed = [&](Pick pick) {
    int source = pick.source == sources[1], own = pick.position % blockWords;
    return pick.position - own + 2 * source +
           popcount(given[source] & ((1U << own) - 1));
  };
  auto merge = [&](auto placeOf) {
    Picks merged(words.size());
    for (Pick pick : words)
      if (!pick.isAny() && !agree(merged[placeOf(pick)], pick))
        return none;
    Picks rest(words);
    Reg both = shuffleBytes(builder, toBytes(merged, wordBytes));
    for (Pick &pick : rest)
      if (!pick.isAny())
        pick = {both, placeOf(pick)};
    return shuffleBytes(builder, toBytes(rest, wordBytes));
  };
  Reg result = merge(blended);
  return result == none && popcount(given[0]) <= 2 && popcount(given[1]) <= 2
             ? merge(packed)
             : result;
}

Reg Shuffle::permute(Opcode opcode, ArrayRef<Pick> units, int lane) {
  SmallVector<int64_t, 64> positions;
  for (Pick pick : units)
    positions.push_back(pick.position +
                        (pick.source == sources[0] ? 0 : std::ssize(units)));
  Reg table = builder.vector(positions, lane);
  if (opcode == Opcode::ShuffleBytes)
    return add({.opcode = opcode, .lhs = sources[0], .rhs = table});
  if (isUnary())
    return add(
        {.opcode = opcode, .lane = lane, .lhs = table, .rhs = sources[0]});
  return add({.opcode = Opcode::PermutePair,
              .lane = lane,
              .tied = sources[0],
              .lhs = table,
              .rhs = sources[1]});
}

/// Shuffles the bytes of `moved` alone, so that a blend can take them.
void Shuffle::moveIntoPlace(ArrayRef<Reg> moved) {
  Picks own = bytes;
  for (Pick &pick : own)
    if (!is_contained(moved, pick.source))
      pick = {};
  Reg placed = shuffleBytes(builder, own);
  for (int place = 0; place < width(); ++place)
    if (!own[place].isAny())
      bytes[place] = {placed, place};
}

/// Moves whole units, so that each byte has only to move within its own.
void Shuffle::moveIntoUnits(int unit) {
  SmallVector<Picks, 0> layers;
  for (int place = 0; place < width(); ++place) {
    Pick &pick = bytes[place];
    if (pick.isAny())
      continue;
    int first = place & -unit;
    Pick head{pick.source, pick.position & -unit};
    Picks *layer =
        find_if(layers, [&](Picks &each) { return agree(each[first], head); });
    if (layer == layers.end())
      layer = &layers.emplace_back(width());
    for (int offset = 0; offset < unit; ++offset)
      (*layer)[first + offset] = {head.source, head.position + offset};
    pick = {Reg(layer - layers.begin()), first + pick.position % unit};
  }
  SmallVector<Reg> moved;
  for (const Picks &layer : layers)
    moved.push_back(shuffleBytes(builder, layer));
  for (Pick &pick : bytes)
    if (!pick.isAny())
      pick.source = moved[pick.source];
}

Reg Shuffle::build() {
  if (sources.empty())
    return builder.vector({0}, 1);
  if (sources.size() > 2) {
    moveIntoPlace(ArrayRef(sources).take_front(2));
    return shuffleBytes(builder, bytes);
  }
  if (allPicks(bytes, std::equal_to()))
    return isUnary() ? sources[0] : blend();
  if (Reg result = tryBroadcast(); result != none)
    return result;

  std::optional<Picks> words = inUnits(bytes, wordBytes);
  if (words) {
    for (auto attempt : {&Shuffle::tryBlockPattern, &Shuffle::tryBlocks})
      if (Reg result = (this->*attempt)(*words); result != none)
        return result;
    if (isUnary() || builder.hasMasks())
      return permute(Opcode::Permute, *words, wordBytes);
    if (Reg result = tryMerging(*words); result != none)
      return result;
  }
  if (isUnary() && staysInBlocks())
    return permute(Opcode::ShuffleBytes, bytes, 1);
  if (builder.hasMasks())
    if (std::optional<Picks> pairs = inUnits(bytes, 2))
      return permute(Opcode::Permute, *pairs, 2);

  if (words || staysInBlocks())
    for (Reg source : sources)
      moveIntoPlace(source);
  else
    moveIntoUnits(builder.hasMasks() ? 2 : blockBytes);
  return shuffleBytes(builder, bytes);
}

Reg shuffleBytes(Builder &builder, Picks bytes) {
  return Shuffle(builder, std::move(bytes)).build();
}

} // namespace opsmith::codegen::x86
