// Which schedules the tuner tries, and when it believes that one is faster. It
// knows nothing of kernels, clocks or targets.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace opsmith::tune {

/// A schedule that has been compiled.
struct Entrant {
  std::string schedule;
  /// The seconds of a call, from one short and noisy measurement.
  std::function<double()> time;
  std::function<bool()> isRight;
};

/// The best schedule so far, and what became of the others.
struct Standing {
  std::string schedule;
  double untunedSeconds = 0, tunedSeconds = 0;
  int64_t timed = 0, refused = 0, wrong = 0;
};

class Arena {
public:
  using Schedules = std::vector<std::string>;

  virtual ~Arena() = default;

  /// Returns nothing if the schedule is refused.
  virtual std::optional<Entrant> enter(const std::string &schedule) = 0;
  /// The cost model's other choices, from the most promising.
  virtual Schedules listCandidates(const std::string &schedule) = 0;
  /// What differs in one field.
  virtual Schedules listNeighbours(const std::string &schedule) = 0;
  /// Returns the share of the budget that is spent. From 1, the search ends.
  virtual double checkIn(const Standing &standing) = 0;
};

/// `earlier` is the winner of an earlier search, or empty. The two times that
/// are returned come from one last match, and the tuned is never the greater.
Standing search(Arena &arena, const Entrant &untuned,
                const std::string &earlier);

} // namespace opsmith::tune
