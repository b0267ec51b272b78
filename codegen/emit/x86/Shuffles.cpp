// Finds instructions for a shuffle. Every shuffle is stated in bytes, whatever
// its type, and is tried in larger units too: a word has 4 bytes, and a segment
// has 16. Instructions that take an immediate are tried first, since those that
// take a table need a register for it. A shuffle that matches none is split
// into simpler ones, which are matched in turn.
//
// Take the even words of `a` and `b`, with a bar between the segments:
//
//   a0 a2 a4 a6 | b0 b2 b4 b6
//
// Words cross segments, and the segments do not move whole, so no immediate
// will do. AVX-512 needs one PermutePair. AVX2 can permute only one source, so
// `tryMerging` first gathers the words in one register:
//
//   m = a0 a2 b0 b2 | a4 a6 b4 b6    Both segments do the same: ShuffleWords.
//       m0 m1 m4 m5 | m2 m3 m6 m7    There is one source: Permute.
#include "codegen/emit/x86/Shuffles.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/bit.h"

#include <optional>

using namespace llvm;

namespace opsmith::codegen::x86 {

static constexpr int halfWordBytes = 2, wordBytes = 4,
                     segmentWords = segmentBytes / wordBytes;

/// Narrows `known` to `wanted`, unless they disagree.
static bool agree(Pick &known, Pick wanted) {
  if (known.isAny())
    known = wanted;
  return known == wanted;
}

/// Restates picks in groups of `unit`, a power of two. Returns nothing unless
/// each group is an aligned run of one source, in order.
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

/// Returns the one source of `picks`, `fallback` if they have no source, and
/// none if they have several.
static Reg soleSource(ArrayRef<Pick> picks, Reg fallback) {
  Pick sole;
  for (Pick pick : picks)
    if (!pick.isAny() && !agree(sole, {pick.source}))
      return none;
  return sole.isAny() ? fallback : sole.source;
}

namespace {

/// A pick's *place* is where it goes in the result, and its *position* is where
/// it comes from. Each `try` returns none if it does not apply.
class Shuffle {
public:
  Shuffle(Builder &builder, Picks picks);
  Reg build();

private:
  int width() const { return int(bytes.size()); }
  bool isUnary() const { return sources.size() == 1; }
  bool staysInSegments() const {
    return allPicks(bytes, [](int place, int position) {
      return place / segmentBytes == position / segmentBytes;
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
  Reg tryUnpack(ArrayRef<Pick> segment);
  Reg trySegmentPattern(ArrayRef<Pick> words);
  Reg trySegments(ArrayRef<Pick> words);
  Reg tryMerging(ArrayRef<Pick> words);
  Reg permute(Opcode opcode, ArrayRef<Pick> units, int laneBytes);
  void moveIntoPlace(ArrayRef<Reg> moved);
  void moveIntoUnits(int unit);

  Builder &builder;
  Picks bytes;
  SmallVector<Reg> sources;
};

} // namespace

/// Works in the narrowest register that holds every place and position.
Shuffle::Shuffle(Builder &builder, Picks picks)
    : builder(builder), bytes(std::move(picks)) {
  int last = segmentBytes - 1;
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

/// Serves two sources whose bytes are all in their places already.
Reg Shuffle::blend() {
  std::optional<Picks> words = inUnits(bytes, wordBytes);
  SmallVector<bool, 64> isSecond;
  for (Pick pick : words ? *words : bytes)
    isSecond.push_back(pick.source == sources[1]);
  Instruction blend{.opcode = Opcode::Blend,
                    .laneBytes = words ? wordBytes : 1,
                    .lhs = sources[0],
                    .rhs = sources[1]};
  if (words && !builder.hasMasks()) {
    blend.opcode = Opcode::BlendWords;
    for (auto [place, isSet] : enumerate(isSecond))
      blend.control |= int(isSet) << place;
  } else {
    blend.extra = builder.mask(isSecond, blend.laneBytes);
  }
  return add(blend);
}

/// Matches a result that repeats the first bytes of one source.
Reg Shuffle::tryBroadcast() {
  for (int unit = 1; isUnary() && unit < width(); unit *= 2)
    if (allPicks(bytes, [&](int place, int position) {
          return position == (place & (unit - 1));
        }))
      return add(
          {.opcode = Opcode::Broadcast, .laneBytes = unit, .rhs = sources[0]});
  return none;
}

/// Matches an instruction that fills the low half of `units` from `lhs` and the
/// high half from `rhs`. Its immediate lists their positions.
Reg Shuffle::tryHalves(Opcode opcode, ArrayRef<Pick> units) {
  size_t half = units.size() / 2;
  Instruction shuffle{.opcode = opcode,
                      .lhs = soleSource(units.take_front(half), sources[0]),
                      .rhs = soleSource(units.drop_front(half), sources[0])};
  if (shuffle.lhs == none || shuffle.rhs == none)
    return none;
  int positionBits = countr_zero(units.size());
  for (auto [place, pick] : enumerate(units))
    shuffle.control |= pick.position << (place * positionBits);
  return add(shuffle);
}

/// Matches the words `a0 b0 a1 b1`, or `a2 b2 a3 b3`.
Reg Shuffle::tryUnpack(ArrayRef<Pick> segment) {
  Reg even = soleSource({segment[0], segment[2]}, sources[0]),
      odd = soleSource({segment[1], segment[3]}, sources[0]);
  for (int first : {0, 2})
    if (even != none && odd != none &&
        allPicks(segment, [&](int place, int position) {
          return position == first + place / 2;
        }))
      return add({.opcode = first ? Opcode::UnpackHigh : Opcode::UnpackLow,
                  .lhs = even,
                  .rhs = odd});
  return none;
}

/// Matches a shuffle in which every segment does the same with its own words.
Reg Shuffle::trySegmentPattern(ArrayRef<Pick> words) {
  std::array<Pick, segmentWords> segment;
  for (auto [place, pick] : enumerate(words))
    if (!pick.isAny() &&
        (pick.position / segmentWords != int(place) / segmentWords ||
         !agree(segment[place % segmentWords],
                {pick.source, pick.position % segmentWords})))
      return none;
  Reg result = tryHalves(Opcode::ShuffleWords, segment);
  return result != none ? result : tryUnpack(segment);
}

/// Matches a shuffle that moves whole segments.
Reg Shuffle::trySegments(ArrayRef<Pick> words) {
  std::optional<Picks> segments = inUnits(words, segmentWords);
  return segments ? tryHalves(Opcode::ShuffleSegments, *segments) : none;
}

/// Where a blend or a vshufps can bring all the words into one register, one
/// permutation does the rest.
Reg Shuffle::tryMerging(ArrayRef<Pick> words) {
  // For each source, `given` has a bit for each of the four words of a segment
  // that it gives, and `moves` says whether any of its words changes place.
  std::array<unsigned, 2> given{};
  std::array<bool, 2> moves{};
  for (auto [place, pick] : enumerate(words)) {
    if (pick.isAny())
      continue;
    given[pick.source == sources[1]] |= 1 << pick.position % segmentWords;
    moves[pick.source == sources[1]] |= pick.position != int(place);
  }
  // If only one source moves, moving it and blending is as short.
  if (!moves[0] || !moves[1])
    return none;
  // These say where a word lies in the merged register. A blend leaves it where
  // it is. A vshufps packs two words of each source into each segment.
  auto blended = [](Pick pick) { return pick.position; };
  auto packed = [&](Pick pick) {
    int source = pick.source == sources[1], own = pick.position % segmentWords;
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

/// Shuffles by a table of positions, which count on from the first source into
/// the second.
Reg Shuffle::permute(Opcode opcode, ArrayRef<Pick> units, int laneBytes) {
  SmallVector<int64_t, 64> positions;
  for (Pick pick : units)
    positions.push_back(pick.position +
                        (pick.source == sources[0] ? 0 : std::ssize(units)));
  Reg table = builder.vector(positions, laneBytes);
  if (opcode == Opcode::ShuffleBytes)
    return add({.opcode = opcode, .lhs = sources[0], .rhs = table});
  if (isUnary())
    return add({.opcode = opcode,
                .laneBytes = laneBytes,
                .lhs = table,
                .rhs = sources[0]});
  return add({.opcode = Opcode::PermutePair,
              .laneBytes = laneBytes,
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

/// Moves whole units, so that each byte has only to move within its own. A unit
/// of the result may need bytes from several units. Each of those then goes to
/// that place in a register of its own, which is a layer.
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
    // The layer's number stands for its register until that is made, below.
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
    return builder.zeros();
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
    for (auto attempt : {&Shuffle::trySegmentPattern, &Shuffle::trySegments})
      if (Reg result = (this->*attempt)(*words); result != none)
        return result;
    if (isUnary() || builder.hasMasks())
      return permute(Opcode::Permute, *words, wordBytes);
    if (Reg result = tryMerging(*words); result != none)
      return result;
  }
  if (isUnary() && staysInSegments())
    return permute(Opcode::ShuffleBytes, bytes, 1);
  if (builder.hasMasks())
    if (std::optional<Picks> halfWords = inUnits(bytes, halfWordBytes))
      return permute(Opcode::Permute, *halfWords, halfWordBytes);

  // No instruction matches. Either shuffle each source alone and blend them, or
  // first bring each byte near enough to its place for a vpshufb.
  if (words || staysInSegments())
    for (Reg source : sources)
      moveIntoPlace(source);
  else
    moveIntoUnits(builder.hasMasks() ? halfWordBytes : segmentBytes);
  return shuffleBytes(builder, bytes);
}

Reg shuffleBytes(Builder &builder, Picks bytes) {
  return Shuffle(builder, std::move(bytes)).build();
}

} // namespace opsmith::codegen::x86
