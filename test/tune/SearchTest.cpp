// The tuner's search, on made-up schedules with made-up times.
#include "engine/tune/Search.h"

#include <gtest/gtest.h>

#include <map>
#include <random>
#include <set>

namespace opsmith::tune {
namespace {

class Search : public testing::Test, Arena {
protected:
  Standing run(const std::string &earlier = "") {
    return search(*this, *enter("untuned"), earlier);
  }

  /// A schedule that is not here is refused.
  std::map<std::string, double> seconds{{"untuned", 10}};
  std::set<std::string> wrong;
  std::map<std::string, Schedules> candidates, neighbours;
  /// Scales the measurement with this number, counted for each schedule.
  std::function<double(const std::string &, int)> noise =
      [](const std::string &, int) { return 1; };
  size_t budget = 1000;
  std::multiset<std::string> entered;

private:
  std::optional<Entrant> enter(const std::string &schedule) override {
    entered.insert(schedule);
    if (!seconds.contains(schedule))
      return std::nullopt;
    return Entrant{schedule,
                   [=, this, number = 0]() mutable {
                     return seconds[schedule] * noise(schedule, number++);
                   },
                   [=, this] { return !wrong.contains(schedule); }};
  }
  Schedules listCandidates(const std::string &schedule) override {
    return candidates[schedule];
  }
  Schedules listNeighbours(const std::string &schedule) override {
    return neighbours[schedule];
  }
  double checkIn(const Standing &) override {
    return double(entered.size()) / double(budget);
  }
};

TEST_F(Search, AsksAgainFromEachWinnerAndTriesNothingTwice) {
  seconds.insert({{"a", 8}, {"slow", 20}, {"ab", 6}, {"near", 5}});
  candidates = {{"untuned", {"slow", "a"}}, {"a", {"ab", "slow", "untuned"}}};
  neighbours = {{"ab", {"refused", "near"}}, {"near", {"ab"}}};
  Standing result = run();
  EXPECT_EQ(result.schedule, "near");
  EXPECT_EQ(result.untunedSeconds, 10);
  EXPECT_EQ(result.tunedSeconds, 5);
  EXPECT_EQ(result.timed, 4);
  EXPECT_EQ(result.refused, 1);
  EXPECT_EQ(entered.size(), 6);
}

TEST_F(Search, LetsNoWrongScheduleWin) {
  seconds.insert({{"wrong", 1}, {"wrong before", 1}, {"right", 9}});
  wrong = {"wrong", "wrong before"};
  candidates["untuned"] = {"wrong", "right"};
  Standing result = run("wrong before");
  EXPECT_EQ(result.schedule, "right");
  EXPECT_EQ(result.wrong, 2);
}

TEST_F(Search, IsNotFooledByALuckyStart) {
  seconds.insert({{"lucky", 11}, {"steady", 9}});
  candidates["untuned"] = {"lucky", "steady"};
  noise = [](const std::string &schedule, int number) {
    return schedule == "lucky" && number < 4 ? 0.1 : 1;
  };
  EXPECT_EQ(run().schedule, "steady");
}

TEST_F(Search, FindsARealGainAmongManyNoisyLosers) {
  for (int loser = 0; loser < 100; ++loser) {
    seconds[std::to_string(loser)] = 11;
    candidates["untuned"].push_back(std::to_string(loser));
  }
  seconds["gain"] = 7;
  candidates["untuned"].emplace_back("gain");
  // NOLINTNEXTLINE(bugprone-random-generator-seed): the test must repeat.
  noise = [engine = std::minstd_rand(1)](const std::string &, int) mutable {
    return 1 + double(engine() % 30) / 100;
  };
  EXPECT_EQ(run().schedule, "gain");
}

TEST_F(Search, LeavesPartOfTheBudgetForNeighbours) {
  for (int loser = 0; loser < 100; ++loser)
    candidates["untuned"].push_back(std::to_string(loser));
  seconds["near"] = 5;
  neighbours["untuned"] = {"near"};
  candidates["near"] = candidates["untuned"];
  budget = 20;
  EXPECT_EQ(run().schedule, "near");
  EXPECT_EQ(entered.size(), budget);
}

TEST_F(Search, KeepsAnEarlierWinnerOnlyWhileItIsFaster) {
  budget = 1;
  seconds.insert({{"still good", 5}, {"overtaken", 12}});
  EXPECT_EQ(run("still good").schedule, "still good");
  EXPECT_EQ(run("overtaken").schedule, "untuned");
  EXPECT_EQ(run("refused").schedule, "untuned");
}

} // namespace
} // namespace opsmith::tune
