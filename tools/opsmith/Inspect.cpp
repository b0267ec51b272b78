// The subcommands that describe specs and ops.
#include "tools/opsmith/Specs.h"
#include "tools/opsmith/Trial.h"

#include <iostream>

namespace opsmith::command {

static void printLines(const std::string &text) {
  std::cout << text << (text.empty() || text.ends_with('\n') ? "" : "\n");
}

/// A JSON object from each slot to its shape, or to its list of shapes.
static std::string formatShapes(const TensorList &tensors) {
  std::string json;
  for (size_t i = 0; i < tensors.size(); ++i) {
    const opsmith_tensor_info &tensor = *tensors[i];
    if (i > 0)
      json += ", ";
    if (tensor.index <= 0)
      json += '"' + std::string(tensor.slot) + "\": ";
    bool endsList = tensor.index >= 0 &&
                    (i + 1 == tensors.size() || tensors[i + 1]->index <= 0);
    json += (tensor.index == 0 ? "[[" : "[") + join(shapeOf(tensor)) +
            (endsList ? "]]" : "]");
  }
  return '{' + json + '}';
}

Outcome shapes(const Options &options) {
  return forEach(loadSpecs(options), [&](const OpSpec &spec) {
    printLines(formatShapes(applyShapes(spec, options).outputs()));
    return Outcome::Success;
  });
}

static void printFloor(const OpSpec &spec, const std::string &target) {
  opsmith_floor floor{};
  opsmith_status status =
      opsmith_measure_floor(spec.get(), target.c_str(), &floor);
  if (status == OPSMITH_REFUSED) {
    std::cout << "floor: unknown, since " << target
              << " is not this machine's CPU\n";
    return;
  }
  throwOnError(status);
  std::cout << "floor: " << formatSeconds(floor.seconds) << " (";
  if (floor.peak_flops_per_second > 0)
    std::cout << "the peak is "
              << formatAmount(floor.peak_flops_per_second, "FLOP/s") << "; ";
  std::cout << "a copy takes " << formatSeconds(floor.copy_seconds) << ")\n";
}

Outcome explain(const Options &options) {
  return forEach(loadSpecs(options), [&](const OpSpec &spec) {
    OpSpec filled = applyShapes(spec, options);
    std::string schedule = filled.explain(options.target);
    std::cout << spec.name() << ": " << spec.op() << " for " << options.target
              << '\n';
    printLines(schedule);
    if (findOpenInput(filled)) {
      std::cout << "work: unknown; fill in the -1 extents with --shape\n";
      return Outcome::Success;
    }
    auto work = resultOf<opsmith_work>(opsmith_count_work, filled.get());
    std::cout << "work: " << formatAmount(work.flops, "FLOP") << ", "
              << formatAmount(work.bytes, "B") << '\n';
    printFloor(filled, options.target);
    return Outcome::Success;
  });
}

Outcome ops(const Options &options) {
  const char *op = options.op.empty() ? nullptr : options.op.c_str();
  printLines(options.json ? textOf(opsmith_ops_json)
                          : textOf(opsmith_describe_op, op));
  return Outcome::Success;
}

} // namespace opsmith::command
