#include "tools/opsmith/Specs.h"
#include "tools/opsmith/Trial.h"

#include <cmath>
#include <cstdio>
#include <iostream>
#include <nlohmann/json.hpp>
#include <unistd.h>

namespace opsmith::command {

using Report = nlohmann::ordered_json;

namespace {

/// One line on a terminal, which is rewritten and at last erased.
class ProgressLine {
public:
  ProgressLine(std::string name, double budget)
      : name(std::move(name)), budget(budget) {
    show("running the reference");
  }
  ProgressLine(const ProgressLine &) = delete;
  ProgressLine &operator=(const ProgressLine &) = delete;
  ~ProgressLine() {
    if (isShown)
      std::cerr << erase;
  }

  static bool observe(void *self, const opsmith_tune_progress *progress) {
    auto &line = *static_cast<ProgressLine *>(self);
    line.show(formatSeconds(progress->seconds) + " of " +
              formatSeconds(line.budget) + ", " +
              std::to_string(progress->timed) + " schedules, " +
              formatSeconds(progress->untuned_seconds) + " -> " +
              formatSeconds(progress->tuned_seconds));
    return true;
  }

private:
  static constexpr const char *erase = "\r\033[K";

  void show(const std::string &text) const {
    if (isShown)
      std::cerr << erase + name + ": " + text;
  }

  std::string name;
  double budget;
  bool isShown = isatty(STDERR_FILENO);
};

} // namespace

static Report tuneOne(const OpSpec &spec, const Options &options) {
  OpSpec example = applyShapes(spec, options);
  checkFilled(example);
  ProgressLine line(spec.name(), options.tuneSeconds);
  opsmith_tune_options tuning{options.tuneSeconds, example.get(),
                              ProgressLine::observe, &line};
  return Report::parse(
      textOf(opsmith_tune, spec.get(), options.target.c_str(), &tuning));
}

static double gainOf(const Report &report) {
  return report["untuned_seconds"].get<double>() /
         report["tuned_seconds"].get<double>();
}

static void print(const Report &report) {
  auto text = [&](const char *key) { return report[key].get<std::string>(); };
  std::printf("%s: %s untuned, %s tuned, %.2fx, of %d schedules\n",
              text("name").c_str(),
              formatSeconds(report["untuned_seconds"]).c_str(),
              formatSeconds(report["tuned_seconds"]).c_str(), gainOf(report),
              report["timed"].get<int>() + 1);
  if (report["record"].is_null())
    std::cout << "  not stored: " << text("not_stored")
              << "\n  schedule: " << text("schedule") << '\n';
  else
    std::cout << "  stored in " << text("record") << '\n';
}

Outcome tune(const Options &options) {
  Report reports = Report::array();
  double logs = 0;
  Outcome outcome = forEach(loadSpecs(options), [&](const OpSpec &spec) {
    const Report &report = reports.emplace_back(tuneOne(spec, options));
    logs += std::log(gainOf(report));
    if (!options.json)
      print(report);
    if (report["wrong"] == 0)
      return Outcome::Success;
    std::cerr << "opsmith: " << spec.name() << ": " << report["wrong"]
              << " schedules failed the check and were left out; "
                 "OPSMITH_VERBOSE=1 names them\n";
    return Outcome::CheckFailed;
  });
  if (options.json)
    std::cout << reports.dump(2) << '\n';
  else if (reports.size() > 1)
    std::printf("geometric mean of %zu: %.2fx\n", reports.size(),
                std::exp(logs / static_cast<double>(reports.size())));
  return outcome;
}

} // namespace opsmith::command
