#include "compiler/schedule/cpu/Work.h"

namespace opsmith::schedule {

static constexpr Work prices = [] {
  Work all;
#define PRICE(KIND, CYCLES) all.counts[size_t(Cost::KIND)] = CYCLES;
#include "compiler/schedule/cpu/Prices.def"
#undef PRICE
  return all;
}();

double Work::cycles() const {
  double sum = 0;
  for (size_t cost = 0; cost < counts.size(); ++cost)
    sum += counts[cost] * prices.counts[cost];
  return sum;
}

} // namespace opsmith::schedule
