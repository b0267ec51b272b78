#include "compiler/schedule/cpu/Machine.h"

#include <cmath>

namespace opsmith::schedule {

static constexpr Work zen5Prices = [] {
  Work all;
#define PRICE(KIND, CYCLES) all.counts[size_t(Cost::KIND)] = CYCLES;
#include "compiler/schedule/cpu/Prices.def"
#undef PRICE
  return all;
}();

static constexpr Machine machines[] = {
    {.name = "zen5",
     .prices = zen5Prices,
     .cyclesPerNanosecond = 3.6,
     .wakeCycles = 4000,
     .multipliesPerCycle = 2,
     .multiplyLatency = 4,
     .nearLineCycles = 4,
     .farLineCycles = 14,
     .l2Ways = 16,
     .copiedBytesPerNanosecond = 50,
     // The second level would hold the data, but that hint hides less waiting.
     .prefetchLevel = 1},
};

const Machine &findMachine(llvm::StringRef name) {
  const Machine *found = std::ranges::find(machines, name, &Machine::name);
  return found == std::end(machines) ? machines[0] : *found;
}

double Machine::cyclesOf(const Work &work) const {
  double sum = 0;
  for (size_t cost = 0; cost < work.counts.size(); ++cost)
    sum += work.counts[cost] * prices.counts[cost];
  return sum;
}

double Machine::onAllCores(int64_t cores, double cycles, double tasks) const {
  // Cores never finish together, so this share of a task is lost on average.
  constexpr double idleShare = 0.25;
  double rounds = std::ceil(tasks / double(cores)) + idleShare;
  return std::min(cycles, cycles / tasks * rounds + wakeCycles);
}

int64_t Machine::nanosecondsOf(double cycles) const {
  // The limit keeps the conversion to an integer defined.
  constexpr double longest = 1e15;
  return int64_t(std::min(cycles / cyclesPerNanosecond, longest)) + 1;
}

} // namespace opsmith::schedule
