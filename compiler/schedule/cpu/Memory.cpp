#include "compiler/schedule/cpu/Memory.h"

#include <cmath>
#include <numeric>

namespace opsmith::schedule {

static Cost costOf(Reach reach, bool isFar) {
  return Cost(int(Cost::NearCopied) + 2 * int(reach) + int(isFar));
}

void countFetches(Work &work, Reach reach, double lines, double rows,
                  double farShare) {
  work[costOf(reach, false)] += lines * (1 - farShare);
  work[costOf(reach, true)] += lines * farShare;
  work[Cost::NearRow] += rows * (1 - farShare);
  work[Cost::FarRowStart] += rows * farShare;
}

void countFetches(Work &work, Reach reach, const Operand &operand,
                  const Sizes &box, double times, double farShare,
                  bool isPrefetched) {
  // The hardware follows a row only once its first lines have missed.
  constexpr double missedLines = 4;
  auto run = double(operand.runLength(box));
  double rows = times * operand.elements(box) / run;
  countFetches(work, reach,
               rows * std::ceil(run * double(operand.elementBytes) / lineBytes),
               rows * (isPrefetched ? 1 : missedLines), farShare);
}

double fetchCycles(const Work &work, const LoopNest &nest) {
  const Machine &machine = machineOf(nest);
  double cycles = 0;
  for (Reach reach :
       {Reach::Copied, Reach::InPlace, Reach::Packed, Reach::Written})
    cycles += work[costOf(reach, false)] * machine.nearLineCycles +
              work[costOf(reach, true)] * machine.farLineCycles;
  return cycles;
}

void countExposure(Work &work, const LoopNest &nest) {
  work[Cost::Exposed] += std::max(
      0.0, fetchCycles(work, nest) -
               work[Cost::Multiply] / machineOf(nest).multipliesPerCycle);
}

double fillOf(const LoopNest &nest, double row) {
  auto width = double(nest.width);
  return row / (std::ceil(row / width) * width);
}

void countCopy(Work &work, const LoopNest &nest, double elements, double row,
               double shuffles, double fill) {
  double vectors =
      elements / double(nest.width) / std::min(fill, fillOf(nest, row));
  work[Cost::CopyVector] += vectors;
  work[Cost::CopyShuffle] += vectors * shuffles;
  work[Cost::CopyRow] += elements / row;
}

void countPartialSums(Work &work, const LoopNest &nest, double bytes) {
  if (bytes == 0)
    return;
  work[Cost::Task] += tasksInStepOverhead;
  work[Cost::CopyVector] += 2 * bytes / double(nest.width * nest.laneBytes);
  for (Reach reach : {Reach::Written, Reach::Copied})
    countFetches(work, reach, bytes / lineBytes, 0,
                 nest.farShare(bytes, bytes));
}

void countCrowding(Work &work, const LoopNest &nest, double lines, double bytes,
                   double farShare) {
  double fill = bytes / double(nest.target.getL2Bytes());
  lines *= 0.3 + farShare;
  work[Cost::Crowded] += lines * std::min(fill, 1.0);
  work[Cost::Evicted] += lines * std::clamp(fill - 0.6, 0.0, 1.0);
}

double crowding(const LoopNest &nest, const Operand &operand, const Sizes &box,
                Cache cache) {
  int64_t run = operand.runLength(box),
          wayBytes = cache == Cache::First
                         ? pageBytes
                         : nest.target.getL2Bytes() / machineOf(nest).l2Ways;
  for (int axis : operand.fastest)
    if (box[axis] > 1 && operand.strides[axis] > run)
      return std::max(
          1.0, double(std::gcd(operand.strides[axis] * operand.elementBytes,
                               wayBytes)) /
                   double(std::max(run * operand.elementBytes, lineBytes)));
  return 1;
}

} // namespace opsmith::schedule
