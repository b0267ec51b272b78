#include "tools/opsmith/Files.h"
#include "tools/opsmith/Npy.h"
#include "tools/opsmith/Specs.h"
#include "tools/opsmith/Trial.h"

#include <cmath>
#include <iostream>

namespace opsmith::command {

static constexpr double timingSeconds = 0.1;

static std::vector<Assignment>
parseAssignments(const char *flag, const std::vector<std::string> &texts,
                 const TensorList &list) {
  std::vector<Assignment> assignments;
  for (const std::string &text : texts)
    if (assignments.emplace_back(flag, text, list).value.empty())
      refuse(std::string(flag) + " " + text + ": a file's path must follow");
  return assignments;
}

static std::vector<std::string> pathsOf(const std::vector<Assignment> &files,
                                        std::vector<std::string> paths = {}) {
  for (const Assignment &file : files)
    paths.push_back(file.value);
  return paths;
}

static std::vector<Tensor> readInputs(const OpSpec &spec,
                                      const std::vector<Assignment> &files) {
  std::vector<Tensor> given(spec.inputs().size());
  for (const Assignment &file : files) {
    if (given[file.position])
      refuse(std::string("--input names ") + file.tensor->name + " twice");
    given[file.position] = readNpy(file.value, *file.tensor);
  }
  return given;
}

static void printSpeed(const Speed &speed) {
  auto threads = resultOf<int32_t>(opsmith_get_thread_count);
  std::cout << "  speed: " << formatSeconds(speed.seconds) << ", "
            << speed.formatRate() << ", ";
  double peak = speed.floor.peak_flops_per_second;
  double limit = peak > 0 ? speed.work.flops / peak : speed.floor.copy_seconds;
  std::cout << std::lround(100 * limit / speed.seconds) << "% of "
            << (peak > 0
                    ? "this machine's peak of " + formatAmount(peak, "FLOP/s")
                    : "the speed of a plain copy")
            << " on " << threads << (threads == 1 ? " thread\n" : " threads\n");
}

static Outcome checkAndTime(const Trial &trial, std::string_view target) {
  std::cout.flush();
  bool passed = true;
  for (const opsmith_comparison &comparison : trial.check()) {
    std::cout << (comparison.passed ? "  check passed: " : "  check FAILED: ")
              << comparison.summary << '\n';
    passed &= comparison.passed;
  }
  if (!passed)
    return Outcome::CheckFailed;
  if (target == "cuda" || target.starts_with("sm_"))
    std::cout << "  speed: " << formatSeconds(trial.time(timingSeconds))
              << " on the GPU\n";
  else if (!target.starts_with("sim:"))
    printSpeed(trial.measure(timingSeconds));
  return Outcome::Success;
}

static int64_t countDiskHits() {
  return resultOf<opsmith_cache_info>(opsmith_get_cache_info).disk_hits;
}

static Outcome runOne(const OpSpec &spec, const Options &options) {
  auto sources = parseAssignments("--input", options.inputs, spec.inputs());
  auto results = parseAssignments("--output", options.outputs, spec.outputs());
  checkDistinct(pathsOf(sources, options.specPaths), pathsOf(results));

  int64_t diskHits = countDiskHits();
  Trial trial(spec, options, readInputs(spec, sources));
  bool isFromDisk = countDiskHits() > diskHits;
  for (const Assignment &result : results)
    writeNpy(result.value, trial.getOutput(result.position));

  std::cout << spec.name() << ": " << spec.op()
            << (isFromDisk ? " loaded for " : " compiled for ")
            << options.target << " in "
            << formatSeconds(trial.getCompileSeconds()) << '\n';
  for (const opsmith_tensor_info *output : trial.getSpec().outputs())
    std::cout << "  " << output->name << ": "
              << opsmith_dtype_name(output->dtype) << " ["
              << join(shapeOf(*output)) << "]\n";
  std::cout << trial.getStats();
  return options.check ? checkAndTime(trial, options.target) : Outcome::Success;
}

Outcome run(const Options &options) {
  std::vector<SourcedSpec> specs = loadSpecs(options);
  if (!options.outputs.empty())
    checkOnlyOne(specs, "--output");
  return forEach(specs,
                 [&](const OpSpec &spec) { return runOne(spec, options); });
}

} // namespace opsmith::command
