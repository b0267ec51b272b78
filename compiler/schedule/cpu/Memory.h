// Counts the work of bringing operands to the core.
#pragma once

#include "compiler/schedule/LoopNest.h"
#include "compiler/schedule/cpu/Machine.h"

namespace opsmith::schedule {

/// How a box of an operand is reached.
enum class Reach : uint8_t { Copied, InPlace, Packed, Written };

/// Counts the lines and rows of `times` fetches of a box, of which the share
/// `farShare` misses every cache.
void countFetches(Work &work, Reach reach, double lines, double rows,
                  double farShare);
void countFetches(Work &work, Reach reach, const Operand &operand,
                  const Sizes &box, double times, double farShare,
                  bool isPrefetched = true);

/// Roughly the cycles that the counted fetches would take on their own.
double fetchCycles(const Work &work, const LoopNest &nest);

/// Counts the fetching that takes longer than the arithmetic beside it.
void countExposure(Work &work, const LoopNest &nest);

/// Counts a move of `elements` in rows of `row`, whose vectors each take
/// `shuffles`, and are filled at best to the share `fill`.
void countCopy(Work &work, const LoopNest &nest, double elements, double row,
               double shuffles, double fill = 1);

/// Counts the writing and adding up of partial sums.
void countPartialSums(Work &work, const LoopNest &nest, double bytes);

/// The share of its vectors' lanes that a row of this length fills.
double fillOf(const LoopNest &nest, double row);

/// Counts `lines` that are fetched ahead while `bytes` are in use.
void countCrowding(Work &work, const LoopNest &nest, double lines, double bytes,
                   double farShare);

enum class Cache : uint8_t { First, Second };

/// How many times its size a box takes of a cache, where rows that are a large
/// power of two apart share sets.
double crowding(const LoopNest &nest, const Operand &operand, const Sizes &box,
                Cache cache = Cache::Second);

} // namespace opsmith::schedule
