#include "tools/opsmith/Files.h"
#include "tools/opsmith/Roofline.h"
#include "tools/opsmith/Specs.h"
#include "tools/opsmith/Trial.h"

#include <cmath>
#include <cstdio>
#include <iostream>
#include <nlohmann/json.hpp>
#include <unistd.h>

namespace opsmith::command {
namespace {

struct Result {
  std::string name, op;
  double compileSeconds;
  Speed speed;

  double overFloor() const { return speed.seconds / speed.floor.seconds; }
};

/// Prints a line as soon as each result is known.
class Table {
public:
  explicit Table(const std::vector<SourcedSpec> &specs) {
    for (const SourcedSpec &sourced : specs)
      nameWidth = std::max<int>(nameWidth, sourced.spec.name().size());
  }

  void printHeading() const {
    std::printf("%-*s %10s %9s %14s %9s %8s\n", nameWidth, "name", "compile ms",
                "time", "rate", "floor", "x floor");
  }

  void print(const Result &result) const {
    std::printf("%-*s %10.1f %9s %14s %9s %8.2f\n", nameWidth,
                result.name.c_str(), result.compileSeconds * 1e3,
                formatSeconds(result.speed.seconds).c_str(),
                result.speed.formatRate().c_str(),
                formatSeconds(result.speed.floor.seconds).c_str(),
                result.overFloor());
  }

private:
  int nameWidth = 4;
};

} // namespace

static void printMean(const std::vector<Result> &results) {
  double logs = 0;
  for (const Result &result : results)
    logs += std::log(result.overFloor());
  std::printf("geometric mean of %zu: %.2f x floor\n", results.size(),
              std::exp(logs / static_cast<double>(results.size())));
}

static void printJson(const std::vector<Result> &results,
                      const Options &options) {
  auto rows = nlohmann::ordered_json::array();
  for (const Result &result : results) {
    const auto &[seconds, work, floor] = result.speed;
    rows.push_back({{"name", result.name},
                    {"op", result.op},
                    {"target", options.target},
                    {"threads", resultOf<int32_t>(opsmith_get_thread_count)},
                    {"checked", !options.noCheck},
                    {"compile_seconds", result.compileSeconds},
                    {"seconds", seconds},
                    {"flops", work.flops},
                    {"bytes", work.bytes},
                    {"peak_flops_per_second", floor.peak_flops_per_second},
                    {"copy_seconds", floor.copy_seconds},
                    {"floor_seconds", floor.seconds},
                    {"over_floor", result.overFloor()}});
  }
  std::cout << rows.dump(2) << '\n';
}

static bool passesCheck(const Trial &trial) {
  bool passed = true;
  for (const opsmith_comparison &comparison : trial.check()) {
    if (!comparison.passed)
      std::cerr << "opsmith: " << trial.getSpec().name()
                << ": check FAILED: " << comparison.summary << '\n';
    passed &= comparison.passed;
  }
  return passed;
}

static void writePlot(const std::vector<Result> &results,
                      const Options &options) {
  std::vector<RooflinePoint> points;
  points.reserve(results.size());
  for (const Result &result : results)
    points.push_back({result.name, result.speed});
  int32_t threads = resultOf<int32_t>(opsmith_get_thread_count);
  writeFile(
      options.plotPath,
      {drawRoofline(points, "Target " + options.target + ", " +
                                std::to_string(threads) +
                                (threads == 1 ? " thread" : " threads"))});
}

Outcome bench(const Options &options) {
  if (!options.plotPath.empty())
    checkDistinct(options.specPaths, {options.plotPath});
  std::vector<SourcedSpec> specs = loadSpecs(options);
  // Loading a kernel must not pass for compiling it.
  opsmith_use_disk_cache(false);
  Table table(specs);
  if (!options.json)
    table.printHeading();
  // A table on the terminal is its own progress report.
  bool showsProgress =
      isatty(STDERR_FILENO) && (options.json || !isatty(STDOUT_FILENO));

  std::vector<Result> results;
  size_t started = 0;
  Outcome outcome = forEach(specs, [&](const OpSpec &spec) {
    if (showsProgress)
      std::cerr << '[' << ++started << '/' << specs.size() << "] "
                << spec.name() << '\n';
    Trial trial(spec, options);
    if (!options.noCheck && !passesCheck(trial))
      return Outcome::CheckFailed;
    results.push_back({spec.name(), spec.op(), trial.getCompileSeconds(),
                       trial.measure(options.seconds)});
    if (!options.json)
      table.print(results.back());
    return Outcome::Success;
  });

  if (options.json)
    printJson(results, options);
  else if (results.size() > 1)
    printMean(results);
  if (!options.plotPath.empty() && !results.empty())
    writePlot(results, options);
  return outcome;
}

} // namespace opsmith::command
