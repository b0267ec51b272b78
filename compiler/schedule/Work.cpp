#include "compiler/schedule/Work.h"

namespace opsmith::schedule {

/// In cycles. They are a fit to the times of about 3,000 schedules, good and
/// bad, of 200 layers on a Zen 5 core.
static constexpr double priceOf(Cost cost) {
  switch (cost) {
  case Cost::Multiply:
    return 0.49;
  case Cost::Load:
    return 0.043;
  case Cost::ExcessLoad:
    return 0.14;
  case Cost::Shuffle:
    return 0.25;
  case Cost::Masked:
    return 2;
  case Cost::Stall:
    return 0.76;
  case Cost::Spill:
    return 0.16;
  case Cost::Step:
    return 0.22;
  case Cost::InnerLine:
    return 0.12;
  case Cost::ExcessLine:
    return 0.28;
  case Cost::FarRow:
    return 0.41;
  case Cost::FarStep:
    return 0.56;
  case Cost::LoopEntry:
    return 4.2;
  case Cost::Tile:
    return 6.7;
  case Cost::Store:
    return 0.67;
  case Cost::StoreShuffle:
    return 0.48;
  case Cost::TornStore:
    return 2.9;
  case Cost::CopyVector:
    return 1.7;
  case Cost::CopyShuffle:
    return 0.59;
  case Cost::CopyRow:
    return 2.9;
  case Cost::CopyLine:
    return 3.4;
  case Cost::NearCopied:
    return 1.3;
  case Cost::FarCopied:
    return 5.7;
  case Cost::NearInPlace:
    return 0.79;
  case Cost::FarInPlace:
    return 8.9;
  case Cost::NearPacked:
    return 0.83;
  case Cost::FarPacked:
    return 2.6;
  case Cost::NearWritten:
    return 0.85;
  case Cost::FarWritten:
    return 2.9;
  case Cost::NearRow:
    return 2.8;
  case Cost::FarRowStart:
    return 9.9;
  case Cost::Crowded:
    return 2.9;
  case Cost::Exposed:
    return 0.14;
  case Cost::TransformVector:
    return 2.9;
  case Cost::TransformTerm:
    return 0.26;
  case Cost::ScratchLine:
    return 2.2;
  case Cost::Task:
    return 57;
  case Cost::Count:
    break;
  }
  return 0;
}

double Work::cycles() const {
  static constexpr Work prices = [] {
    Work all;
    for (size_t cost = 0; cost < all.counts.size(); ++cost)
      all.counts[cost] = priceOf(Cost(cost));
    return all;
  }();
  double sum = 0;
  for (size_t cost = 0; cost < counts.size(); ++cost)
    sum += counts[cost] * prices.counts[cost];
  return sum;
}

} // namespace opsmith::schedule
