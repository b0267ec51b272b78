#include "test/numerics/Trial.h"

#include "opsmith/opsmith.hpp"
#include "reference/Reference.h"
#include "spec/Wording.h"
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <sys/mman.h>
#include <unistd.h>

namespace opsmith::test {
namespace {

using Edge = GuardedTensor::Edge;

/// Prints `description` with each failure, and if the process crashes.
class Reproducer {
public:
  explicit Reproducer(const std::string &description)
      : trace(__FILE__, __LINE__, description) {
    lastWords = "\nCrashed in " + description + '\n';
    for (int signal : fatalSignals)
      std::signal(signal, onCrash);
  }
  ~Reproducer() {
    for (int signal : fatalSignals)
      std::signal(signal, SIG_DFL);
  }

private:
  static void onCrash(int signal) {
    // NOLINTNEXTLINE(bugprone-signal-handler): both accessors only read.
    std::ignore = write(STDERR_FILENO, lastWords.data(), lastWords.size());
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  }

  static constexpr int fatalSignals[] = {SIGSEGV, SIGBUS,  SIGILL,
                                         SIGFPE,  SIGABRT, SIGTRAP};
  static inline std::string lastWords;
  testing::ScopedTrace trace;
};

} // namespace

std::string describe(const Trial &trial) {
  std::string text = concat("target ", trial.target, ", seed ", trial.seed,
                            ", bound:", trial.bound.empty() ? " nothing" : "");
  for (const std::string &label : trial.bound)
    text += ' ' + label;
  text += '\n' + toJson(trial.compiled.value_or(trial.spec));
  if (trial.compiled)
    text += "\ncalled with the tensors of\n" + toJson(trial.spec);
  return text;
}

void changeInputs(
    Trial &trial,
    const std::function<double(const std::string &, int64_t, double)> &change) {
  trial.edit = [=](const std::string &label, const reference::View &view) {
    std::vector<double> values = reference::readNumbers(view).values;
    reference::forEachElement(view, [&](int64_t flat, void *element) {
      reference::writeNumber(element, *view.dtype,
                             change(label, flat, values[flat]));
    });
  };
}

static GuardedTensor &allocate(Call::Tensors &tensors,
                               const opsmith_tensor_info &info, Edge edge) {
  std::optional<Integers> strides;
  if (info.strides)
    strides.emplace(info.strides, info.strides + info.rank);
  return tensors
      .try_emplace(info.name, findDType(opsmith_dtype_name(info.dtype)),
                   Integers(info.shape, info.shape + info.rank), strides, edge)
      .first->second;
}

Call::Call(const Trial &trial, Edge edge) {
  OpSpec called = OpSpec::parse(toJson(trial.spec));
  for (const opsmith_tensor_info *info : called.inputs()) {
    GuardedTensor &input = allocate(inputs, *info, edge);
    reference::fillRandom(trial.spec, info->name, input.view(), trial.seed);
    if (trial.edit)
      trial.edit(info->name, input.view());
    input.protect(info->has_data ? PROT_READ : PROT_NONE);
  }
  for (const opsmith_tensor_info *info : called.outputs())
    allocate(outputs, *info, edge);
}

Call callKernel(const Trial &trial, Edge edge, Tier tier) {
  Call call(trial, edge);
  NamedTensors bound, passed, written;
  for (const auto &[label, input] : call.inputs)
    (std::ranges::count(trial.bound, label) ? bound : passed)
        .emplace_back(label, input.dlpack());
  for (const auto &[label, output] : call.outputs)
    written.emplace_back(label, output.dlpack());

  Kernel kernel =
      compile(toJson(trial.compiled.value_or(trial.spec)), trial.target,
              tier == Tier::Quick ? OPSMITH_COMPILE_QUICK_ONLY : 0);
  if (!bound.empty())
    kernel = kernel.bind(bound);
  // A bound kernel must live on its own copies.
  for (const std::string &label : trial.bound)
    call.inputs.at(label).protect(PROT_NONE);
  kernel(passed, written);
  return call;
}

static reference::Views viewsOf(const Call::Tensors &tensors) {
  reference::Views views;
  for (const auto &[label, tensor] : tensors)
    views[label] = tensor.view();
  return views;
}

Outcome outcomeOf(Call &call) {
  for (auto &[label, input] : call.inputs)
    input.protect(PROT_READ);
  Outcome outcome;
  for (const Call::Tensors *tensors : {&call.inputs, &call.outputs})
    for (const auto &[label, tensor] : *tensors)
      if (tensor.view().dtype->isArithmetic())
        outcome.numbers[label] = reference::readNumbers(tensor.view());
  for (const auto &[label, tensor] : call.outputs) {
    EXPECT_TRUE(tensor.hasCleanGaps()) << "wrote outside " << label;
    auto &bits = outcome.outputBits[label] = reference::readBits(tensor.view());
    // The payload of a NaN may differ from run to run.
    if (auto found = outcome.numbers.find(label);
        found != outcome.numbers.end())
      for (size_t i = 0; i < bits.values.size(); ++i)
        if (std::isnan(found->second.values[i / bits.shape.back()]))
          bits.values[i] = std::byte{0xff};
  }
  return outcome;
}

Outcome checkCall(const Trial &trial, Call &call) {
  Outcome outcome = outcomeOf(call);
  for (const reference::Verdict &verdict : reference::check(
           trial.spec, viewsOf(call.inputs), viewsOf(call.outputs)))
    EXPECT_TRUE(verdict.misses == 0 &&
                verdict.error <=
                    (trial.meetsL2Bound ? verdict.bound : INFINITY))
        << verdict.label << ": " << verdict.summary;
  return outcome;
}

/// The calls to make beside the first, which is LLVM's at the start's edge.
static std::vector<std::pair<Edge, Tier>> listRepeats(const Trial &trial) {
  if (!hasQuickTier(findTarget(trial.target)))
    return {{Edge::End, Tier::Llvm}};
  return {{Edge::End, Tier::Llvm},
          {Edge::Start, Tier::Quick},
          {Edge::End, Tier::Quick}};
}

std::optional<Outcome> runTrial(const Trial &trial) {
  Reproducer reproducer(describe(trial));
  try {
    Call first = callKernel(trial, Edge::Start);
    Outcome outcome = checkCall(trial, first);
    for (auto [edge, tier] : listRepeats(trial)) {
      Call again = callKernel(trial, edge, tier);
      EXPECT_TRUE(outcome.outputBits == outcomeOf(again).outputBits)
          << "the bits depend on "
          << (tier == Tier::Quick ? "the tier" : "where the tensors lie");
    }
    return outcome;
  } catch (const Error &error) {
    ADD_FAILURE() << error.what();
    return std::nullopt;
  }
}

std::string refusalOf(const Trial &trial) {
  Reproducer reproducer(describe(trial));
  auto refusalAt = [&](Edge edge, Tier tier) -> std::string {
    try {
      callKernel(trial, edge, tier);
      return "accepted";
    } catch (const Error &error) {
      EXPECT_EQ(error.status, OPSMITH_REFUSED) << error.what();
      return error.what();
    }
  };
  std::string message = refusalAt(Edge::Start, Tier::Llvm);
  for (auto [edge, tier] : listRepeats(trial))
    EXPECT_EQ(refusalAt(edge, tier), message);
  return message;
}

Integers outputShapeOf(const Spec &spec) {
  SCOPED_TRACE(toJson(spec));
  OpSpec checked = OpSpec::parse(toJson(spec));
  const opsmith_tensor_info &output = *checked.outputs().front();
  return {output.shape, output.shape + output.rank};
}

} // namespace opsmith::test
