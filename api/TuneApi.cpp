// The C function that tunes a spec: the search, on real kernels and a clock.
#include "api/Handles.h"
#include "engine/Trials.h"
#include "engine/Workload.h"
#include "engine/tune/Neighbours.h"
#include "engine/tune/Records.h"
#include "runtime/gpu/cuda/Device.h"
#include "runtime/launch/Threads.h"
#include "runtime/process/Log.h"
#include "spec/Json.h"

#include "llvm/Support/JSON.h"

#include <chrono>

using namespace opsmith;
using llvm::json::OStream;

namespace {

class Tuning : tune::Arena {
public:
  Tuning(const Problem &problem, const Problem &example, const Target &target,
         const opsmith_tune_options &options)
      : problem(problem), target(target), options(options), workload(example) {}

  /// Searches, stores the winner, and returns the report.
  std::string run();

private:
  using Clock = std::chrono::steady_clock;

  std::optional<tune::Entrant> enter(const std::string &schedule) override;
  Schedules listCandidates(const std::string &schedule) override;
  Schedules listNeighbours(const std::string &schedule) override;
  double checkIn(const tune::Standing &standing) override;

  Spec specWith(const std::string &schedule) const;
  tune::Entrant compile(const std::string &schedule) const;
  tune::Neighbourhood neighbourhoodOf(const std::string &schedule) const;
  void writeMeasurements(OStream &out, const tune::Standing &result) const;
  void store(OStream &report, const tune::Standing &result) const;

  const Problem &problem;
  const Target &target;
  const opsmith_tune_options &options;
  Workload workload;
  /// Taken after the workload is made, so the reference is not in the budget.
  Clock::time_point start = Clock::now();
  bool isStopped = false;
};

} // namespace

Spec Tuning::specWith(const std::string &schedule) const {
  Spec spec = problem.getSpec();
  spec.options.schedule = schedule;
  return spec;
}

tune::Entrant Tuning::compile(const std::string &schedule) const {
  auto scheduled =
      std::make_shared<const Problem>(specWith(schedule), Caching::Off);
  tune::Entrant entrant = workload.enter(scheduled, target);
  entrant.isRight = [isRight = entrant.isRight,
                     label = labelOf(scheduled->getSpec(), target)] {
    bool passed = isRight();
    logEvent("tune_check", passed ? "passed=1" : "passed=0", label);
    return passed;
  };
  return entrant;
}

std::optional<tune::Entrant> Tuning::enter(const std::string &schedule) {
  // One that fails, for want of memory or by our fault, must not end the
  // search.
  std::optional<tune::Entrant> entrant;
  tryOrLog("tune_refused", labelOf(specWith(schedule), target),
           [&] { entrant = compile(schedule); });
  return entrant;
}

Tuning::Schedules Tuning::listCandidates(const std::string &schedule) {
  Spec spec = specWith(schedule);
  return withModule(spec, [&](BuiltKernel &built) {
    Schedules schedules;
    for (ScheduleCandidate &candidate :
         opsmith::listCandidates(*built.module, target, spec.options))
      schedules.push_back(std::move(candidate.schedule));
    return schedules;
  });
}

tune::Neighbourhood Tuning::neighbourhoodOf(const std::string &schedule) const {
  Spec spec = specWith(schedule);
  return withModule(spec, [&](BuiltKernel &built) {
    return tune::findNeighbours(*built.module, target, spec.options);
  });
}

Tuning::Schedules Tuning::listNeighbours(const std::string &schedule) {
  return neighbourhoodOf(schedule).neighbours;
}

double Tuning::checkIn(const tune::Standing &standing) {
  opsmith_tune_progress progress{
      .seconds = std::chrono::duration<double>(Clock::now() - start).count(),
      .timed = standing.timed,
      .untuned_seconds = standing.untunedSeconds,
      .tuned_seconds = standing.tunedSeconds};
  if (options.observer && !isStopped)
    isStopped = !options.observer(options.context, &progress);
  if (isStopped || progress.seconds >= options.seconds)
    return 1;
  return progress.seconds / options.seconds;
}

void Tuning::writeMeasurements(OStream &out,
                               const tune::Standing &result) const {
  out.attribute("target", target.name);
  out.attribute("threads", threadCount());
  writeNumber(out, "untuned_seconds", result.untunedSeconds);
  writeNumber(out, "tuned_seconds", result.tunedSeconds);
}

/// A winner that cannot be stored is still reported, for `options.schedule`.
void Tuning::store(OStream &report, const tune::Standing &result) const {
  ForkGuard guard;
  auto describe = [&](OStream &record) {
    writeMeasurements(record, result);
    record.attribute("opsmith", opsmith_version());
  };
  try {
    std::string path =
        tune::writeRecord(problem.getSpec(), target, result.schedule,
                          problem.findRecord(target), describe);
    getKernelCache().forget(problem.getKey(target));
    report.attribute("record", llvm::json::fixUTF8(path));
  } catch (const std::runtime_error &error) {
    report.attribute("record", nullptr);
    report.attribute("not_stored", llvm::json::fixUTF8(error.what()));
  }
}

std::string Tuning::run() {
  tune::Entrant untuned = compile(neighbourhoodOf("").centre);
  if (!untuned.isRight())
    throw std::logic_error("the untuned kernel differs from the reference");
  tune::Standing result =
      tune::search(*this, untuned, problem.findRecord(target).schedule);

  std::string report;
  llvm::raw_string_ostream stream(report);
  OStream out(stream);
  out.object([&] {
    out.attribute("name", problem.getSpec().name);
    out.attribute("op", llvm::StringRef(problem.getSpec().op->name));
    writeMeasurements(out, result);
    out.attribute("timed", result.timed);
    out.attribute("refused", result.refused);
    out.attribute("wrong", result.wrong);
    out.attribute("untuned_schedule", untuned.schedule);
    out.attribute("schedule", result.schedule);
    store(out, result);
  });
  return report;
}

/// The spec, with its open extents filled in from `example`.
static Problem fillShapes(const Problem &problem, const opsmith_spec *example) {
  Spec filled = problem.getSpec();
  if (example)
    for (const InputSpec &input : problemOf(example).getSpec().inputs)
      filled.setShape(input.label(), input.shape);
  checkStatic(filled);
  return Problem(std::move(filled));
}

opsmith_status opsmith_tune(const opsmith_spec *spec, const char *target,
                            const opsmith_tune_options *options,
                            opsmith_text *json) {
  // Not `produce`, which would hold up forks for the whole search.
  return guard([&] {
    const Problem &problem = problemOf(spec);
    nonNull(json, "json");
    checkSeconds(nonNull(options, "options")->seconds);
    if (!problem.getSpec().options.schedule.empty())
      refuse("options.schedule is set, but the tuner chooses the schedule; "
             "leave it out");
    const Target &named = findRunTarget(target);
    const Target &machine =
        named.usesDriver() ? findTargetOn(cuda::currentDevice(), named) : named;
    Problem example = fillShapes(problem, options->example);
    *json = makeText(Tuning(problem, example, machine, *options).run());
  });
}
