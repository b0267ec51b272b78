#include "engine/tune/Search.h"

#include <algorithm>
#include <unordered_set>

namespace opsmith::tune {

/// A round is won by taking less than this share of the other's time.
static constexpr double margin = 0.985;
static constexpr int finalRounds = 7;

namespace {

struct Match {
  int rounds, winsNeeded;
};
/// The heat is cheap and lenient. Of many equal schedules some pass it by luck,
/// so its rounds do not count in the rematch.
constexpr Match heat{2, 1}, rematch{8, 7};

struct Round {
  /// Who goes first alternates, so that a drift in speed favours neither.
  Round(const Entrant &challenger, const Entrant &holder, int number) {
    if (number % 2 == 0)
      holderSeconds = holder.time();
    challengerSeconds = challenger.time();
    if (number % 2 != 0)
      holderSeconds = holder.time();
  }

  double ratio() const { return challengerSeconds / holderSeconds; }

  double challengerSeconds = 0, holderSeconds = 0;
};

class Search {
public:
  Search(Arena &arena, const Entrant &untuned)
      : arena(arena), untuned(untuned), best(untuned), seen{untuned.schedule} {
    standing.untunedSeconds = standing.tunedSeconds = untuned.time();
  }

  void resume(const std::string &earlier);
  void explore(Arena::Schedules (Arena::*list)(const std::string &),
               double until);
  Standing finish();

private:
  std::optional<Entrant> enter(const std::string &schedule);
  std::optional<double> play(const Entrant &challenger, Match match);
  bool isRight(const Entrant &entrant);
  bool challenge(const std::string &schedule);

  Arena &arena;
  const Entrant &untuned;
  Entrant best;
  std::unordered_set<std::string> seen;
  Standing standing;
};

} // namespace

std::optional<Entrant> Search::enter(const std::string &schedule) {
  if (!seen.insert(schedule).second)
    return std::nullopt;
  std::optional<Entrant> entrant = arena.enter(schedule);
  ++(entrant ? standing.timed : standing.refused);
  return entrant;
}

bool Search::isRight(const Entrant &entrant) {
  bool passed = entrant.isRight();
  standing.wrong += !passed;
  return passed;
}

static Round median(std::vector<Round> rounds) {
  std::ranges::sort(rounds, {}, &Round::ratio);
  return rounds[rounds.size() / 2];
}

/// If the challenger beats the best, returns the ratio of their times.
std::optional<double> Search::play(const Entrant &challenger, Match match) {
  std::vector<Round> rounds;
  for (int wins = 0, losses = 0; wins < match.winsNeeded;) {
    if (losses > match.rounds - match.winsNeeded ||
        arena.checkIn(standing) >= 1)
      return std::nullopt;
    rounds.emplace_back(challenger, best, wins + losses);
    ++(rounds.back().ratio() < margin ? wins : losses);
  }
  return median(rounds).ratio();
}

bool Search::challenge(const std::string &schedule) {
  std::optional<Entrant> challenger = enter(schedule);
  if (!challenger || !play(*challenger, heat))
    return false;
  std::optional<double> ratio = play(*challenger, rematch);
  if (!ratio || !isRight(*challenger))
    return false;
  best = std::move(*challenger);
  standing.tunedSeconds *= *ratio;
  return true;
}

/// An earlier winner has had its rematch, so it is the one to beat.
void Search::resume(const std::string &earlier) {
  if (std::optional<Entrant> entrant = enter(earlier);
      entrant && isRight(*entrant)) {
    best = std::move(*entrant);
    standing.tunedSeconds = best.time();
  }
}

/// Goes round the list until a whole turn brings no winner. A winner has a list
/// of its own, which is taken up at the same place, so that late entries get
/// their turn.
void Search::explore(Arena::Schedules (Arena::*list)(const std::string &),
                     double until) {
  auto hasTime = [&] { return arena.checkIn(standing) < until; };
  for (size_t next = 0; hasTime();) {
    Arena::Schedules schedules = (arena.*list)(best.schedule);
    bool hasWinner = false;
    for (size_t left = schedules.size(); left > 0 && !hasWinner && hasTime();
         --left)
      hasWinner = challenge(schedules[next++ % schedules.size()]);
    if (!hasWinner)
      return;
  }
}

Standing Search::finish() {
  std::vector<Round> rounds;
  while (rounds.size() < finalRounds)
    rounds.emplace_back(best, untuned, static_cast<int>(rounds.size()));
  Round round = median(rounds);
  bool hasGained = best.schedule != untuned.schedule && round.ratio() < 1;
  standing.schedule = (hasGained ? best : untuned).schedule;
  standing.untunedSeconds = round.holderSeconds;
  standing.tunedSeconds =
      hasGained ? round.challengerSeconds : round.holderSeconds;
  return standing;
}

Standing search(Arena &arena, const Entrant &untuned,
                const std::string &earlier) {
  Search search(arena, untuned);
  if (!earlier.empty())
    search.resume(earlier);
  // Either list may be longer than the budget, so the first gets only a part.
  search.explore(&Arena::listCandidates, 0.6);
  search.explore(&Arena::listNeighbours, 1);
  search.explore(&Arena::listCandidates, 1);
  search.explore(&Arena::listNeighbours, 1);
  return search.finish();
}

} // namespace opsmith::tune
