#include "tools/opsmith/Trial.h"

#include "tools/opsmith/Specs.h"

#include <chrono>
#include <iomanip>
#include <sstream>

namespace opsmith::command {

/// Goes through `prefixes`, each worth a thousand of the one before.
static std::string formatScaled(double value,
                                std::initializer_list<const char *> prefixes,
                                const std::string &unit) {
  const auto *prefix = prefixes.begin();
  for (; value >= 999.5 && prefix + 1 != prefixes.end(); ++prefix)
    value /= 1000;
  int decimals = value >= 99.95 || value == 0 ? 0 : value >= 9.995 ? 1 : 2;
  std::ostringstream text;
  text << std::fixed << std::setprecision(decimals) << value << ' ' << *prefix
       << unit;
  return text.str();
}

std::string formatSeconds(double seconds) {
  return formatScaled(seconds * 1e9, {"n", "u", "m", ""}, "s");
}

std::string formatAmount(double amount, const std::string &unit) {
  return formatScaled(amount, {"", "k", "M", "G", "T"}, unit);
}

std::string Speed::formatRate() const {
  return work.flops > 0 ? formatAmount(work.flops / seconds, "FLOP/s")
                        : formatAmount(work.bytes / seconds, "B/s");
}

static OpSpec fillShapes(const OpSpec &spec, const Options &options,
                         const std::vector<Tensor> &given) {
  NamedTensors named;
  for (size_t i = 0; i < given.size(); ++i)
    named.emplace_back(spec.inputs()[i]->name, given[i].get());
  OpSpec filled = applyShapes(spec, options).withShapes(named);
  checkFilled(filled);
  return filled;
}

Trial::Trial(const OpSpec &spec, const Options &options,
             std::vector<Tensor> given)
    : filled(fillShapes(spec, options, given)) {
  using Clock = std::chrono::steady_clock;
  Clock::time_point start = Clock::now();
  kernel.emplace(spec, options.target);
  compileSeconds = std::chrono::duration<double>(Clock::now() - start).count();

  makeTensors(std::move(given), options.seed);
  unboundInputs = inputs;
  if (!options.unbound)
    bindConstants();
  if (options.stats)
    stats = textOf(opsmith_kernel_simulate, kernel->get(), unboundInputs.data(),
                   outputs.data());
  else
    throwOnError(opsmith_kernel_call(kernel->get(), unboundInputs.data(),
                                     outputs.data()));
}

/// Stands for an input that only lends its shape, however large that is.
static Tensor describeOnly(const opsmith_tensor_info &input) {
  return std::make_shared<DLTensor>(
      DLTensor{.device = {kDLCPU, 0},
               .ndim = input.rank,
               .dtype = input.dtype,
               .shape = const_cast<int64_t *>(input.shape)});
}

void Trial::makeTensors(std::vector<Tensor> given, uint64_t seed) {
  memory = std::move(given);
  memory.resize(filled.inputs().size());
  for (size_t i = 0; i < memory.size(); ++i) {
    const opsmith_tensor_info &input = *filled.inputs()[i];
    if (!input.has_data) {
      memory[i] = describeOnly(input);
    } else if (!memory[i]) {
      memory[i] = allocate(input);
      throwOnError(opsmith_fill_random(filled.get(), i, seed, memory[i].get()));
    }
    inputs.push_back(memory[i].get());
  }
  for (const opsmith_tensor_info *output : filled.outputs()) {
    outputs.push_back(memory.emplace_back(allocate(*output)).get());
    // Zeros would hide an element that the kernel did not write.
    poison(*outputs.back());
  }
}

void Trial::bindConstants() {
  NamedTensors constants;
  for (size_t i = 0; i < inputs.size(); ++i)
    if (filled.inputs()[i]->constant)
      constants.emplace_back(filled.inputs()[i]->name,
                             std::exchange(unboundInputs[i], nullptr));
  kernel = kernel->bind(constants);
}

std::vector<opsmith_comparison> Trial::check() const {
  std::vector<opsmith_comparison> comparisons(outputs.size());
  throwOnError(opsmith_check(filled.get(), inputs.data(), outputs.data(),
                             comparisons.data()));
  return comparisons;
}

double Trial::time(double seconds) const {
  return resultOf<double>(opsmith_kernel_time, kernel->get(),
                          unboundInputs.data(), outputs.data(), seconds);
}

Speed Trial::measure(double seconds) const {
  auto floor = resultOf<opsmith_floor>(opsmith_measure_floor, filled.get(),
                                       opsmith_kernel_target(kernel->get()));
  return {time(seconds),
          resultOf<opsmith_work>(opsmith_count_work, filled.get()), floor};
}

} // namespace opsmith::command
