#include "compiler/schedule/Work.h"
#include <cstdlib> // DEVHACK
#include <sstream> // DEVHACK

namespace opsmith::schedule {

/// In cycles. They are a least-squares fit to the times of a few thousand
/// schedules, good and bad, of a few hundred layers on a Zen 5 core.
static constexpr double priceOf(Cost cost) {
  switch (cost) {
  case Cost::Multiply:
    return 0.49;
  case Cost::Load:
    return 0.048;
  case Cost::ExcessLoad:
    return 0.23;
  case Cost::Shuffle:
    return 0.26;
  case Cost::Masked:
    return 2.4;
  case Cost::Stall:
    return 0.89;
  case Cost::Spill:
    return 0.16;
  case Cost::Step:
    return 0.24;
  case Cost::InnerLine:
    return 0.11;
  case Cost::ExcessLine:
    return 0.46;
  case Cost::FarRow:
    return 0.37;
  case Cost::FarStep:
    return 0.83;
  case Cost::LoopEntry:
    return 6;
  case Cost::Tile:
    return 7;
  case Cost::Store:
    return 0.71;
  case Cost::StoreShuffle:
    return 0.39;
  case Cost::TornStore:
    return 2.8;
  case Cost::CopyVector:
    return 1.1;
  case Cost::CopyShuffle:
    return 0.95;
  case Cost::CopyRow:
    return 3.1;
  case Cost::CopyLine:
    return 3.7;
  case Cost::NearCopied:
    return 1.7;
  case Cost::FarCopied:
    return 5.9;
  case Cost::NearInPlace:
    return 0.66;
  case Cost::FarInPlace:
    return 8.4;
  case Cost::NearPacked:
    return 1.1;
  case Cost::FarPacked:
    return 3.2;
  case Cost::NearWritten:
    return 0.96;
  case Cost::FarWritten:
    return 3.3;
  case Cost::NearRow:
    return 2.9;
  case Cost::FarRowStart:
    return 10;
  case Cost::Crowded:
    return 3.7;
  case Cost::Exposed:
    return 0.18;
  case Cost::TransformVector:
    return 2.4;
  case Cost::TransformTerm:
    return 0.28;
  case Cost::ScratchLine:
    return 2.5;
  case Cost::Task:
    return 61;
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
  static const char *dev = getenv("OPSMITH_PRICES");
  if (dev) {
    static Work w = [] {
      Work w;
      std::istringstream in(dev);
      for (double &p : w.counts)
        in >> p;
      return w;
    }();
    double s = 0;
    for (size_t c = 0; c < counts.size(); ++c)
      s += counts[c] * w.counts[c];
    return s;
  } // DEVHACK
  double sum = 0;
  for (size_t cost = 0; cost < counts.size(); ++cost)
    sum += counts[cost] * prices.counts[cost];
  return sum;
}

} // namespace opsmith::schedule
