#include "compiler/schedule/Work.h"

namespace opsmith::schedule {

static constexpr Prices fitted = [] {
  Prices all{};
#define PRICE(KIND, CYCLES) all[size_t(Cost::KIND)] = {#KIND, CYCLES};
#include "compiler/schedule/Prices.def"
#undef PRICE
  return all;
}();

const Prices &prices() { return fitted; }

double Work::cycles() const {
  double sum = 0;
  for (size_t cost = 0; cost < counts.size(); ++cost)
    sum += counts[cost] * fitted[cost].cycles;
  return sum;
}

} // namespace opsmith::schedule
