#include "engine/Tuner.h"

#include "engine/Caches.h"
#include "engine/OpenExtents.h"
#include "engine/Timing.h"
#include "engine/Workload.h"
#include "engine/tune/Neighbours.h"
#include "engine/tune/Records.h"
#include "runtime/gpu/cuda/Device.h"
#include "runtime/launch/Threads.h"
#include "runtime/process/BuildId.h"
#include "runtime/process/Log.h"
#include "spec/Json.h"

#include "llvm/Support/JSON.h"

#include <chrono>

using llvm::json::OStream;

namespace opsmith {

namespace {

class Tuning : tune::Arena {
public:
  Tuning(const Problem &problem, const Problem &example, const Target &target,
         double seconds, const TuneObserver &observer)
      : problem(problem), target(target), seconds(seconds), observer(observer),
        workload(example) {}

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
  double seconds;
  const TuneObserver &observer;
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
  if (!isStopped)
    isStopped = !observer(progress);
  if (isStopped || progress.seconds >= seconds)
    return 1;
  return progress.seconds / seconds;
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
    record.attribute("opsmith", getVersion());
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

std::string tuneProblem(const Problem &problem, const Spec *example,
                        const Target &target, double seconds,
                        const TuneObserver &observer) {
  const Spec &spec = problem.getSpec();
  checkSeconds(seconds);
  if (!spec.options.schedule.empty())
    refuse("options.schedule is set, but the tuner chooses the schedule; "
           "leave it out");
  const Target &machine = target.usesDriver()
                              ? findTargetOn(cuda::currentDevice(), target)
                              : target;
  Spec filled = example ? withShapesOf(spec, *example) : spec;
  checkStatic(filled);
  Problem timed(std::move(filled));
  return Tuning(problem, timed, machine, seconds, observer).run();
}

} // namespace opsmith
