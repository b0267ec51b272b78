#include "test/numerics/Trials.h"

#include "opsmith/opsmith.hpp"
#include "test/numerics/RandomSpec.h"

#include <cstring>

namespace opsmith::test {

Trial trialOf(std::string_view json, const std::string &target) {
  Trial trial{.spec = parseSpec(json), .target = target};
  for (InputSpec &input : trial.spec.inputs) {
    if (std::ranges::count(input.shape, openExtent)) {
      trial.compiled = parseSpec(json);
      std::ranges::replace(input.shape, openExtent, 7);
    }
    if (input.constant)
      trial.bound.push_back(input.label());
  }
  return trial;
}

/// Strides in any order, with gaps and of either sign.
static Integers randomStrides(const Integers &shape, bool mayRepeat,
                              Dice &dice) {
  int64_t rank = std::ssize(shape);
  Integers order = dice.permutation(rank), strides(rank);
  if (dice.oneIn(2))
    std::ranges::sort(order, std::greater());
  int64_t step = dice.oneIn(5) ? dice.between(2, 3) : 1;
  for (int64_t axis : order) {
    strides[axis] = dice.oneIn(6) ? -step : step;
    if (mayRepeat && dice.oneIn(12))
      strides[axis] = 0;
    step *= std::max<int64_t>(shape[axis], 1);
    step += dice.oneIn(rank) ? dice.between(1, 5) : 0;
  }
  return strides;
}

static void pickLayouts(Spec &spec, Dice &dice) {
  OpSpec checked = OpSpec::parse(toJson(spec));
  for (const TensorList *tensors : {&checked.inputs(), &checked.outputs()})
    for (const opsmith_tensor_info *info : *tensors)
      if (info->rank > 0 && dice.oneIn(2))
        spec.setStrides(info->name,
                        randomStrides({info->shape, info->shape + info->rank},
                                      tensors == &checked.inputs(), dice));
}

static Spec withDenseTensors(Spec spec) {
  for (InputSpec &input : spec.inputs)
    input.strides.reset();
  for (OutputSpec &output : spec.outputs)
    output.strides.reset();
  return spec;
}

/// Moves one index in `rarity` anywhere in its plane, which makes duplicates.
static void scatterIndices(Trial &trial, int64_t rarity) {
  const Spec &spec = trial.spec;
  Integers unpooled = spec.op->isGradient ? spec.findInput("Out@GRAD")->shape
                                          : outputShapeOf(spec);
  int64_t plane = reference::countElements(std::span(unpooled).subspan(2));
  trial.edit = [=, seed = trial.seed](const std::string &label,
                                      const reference::View &view) {
    Dice dice(seed);
    if (label == "Indices")
      reference::forEachElement(view, [&](int64_t, void *element) {
        int64_t index = dice.between(0, plane - 1);
        if (dice.oneIn(rarity))
          std::memcpy(element, &index, view.dtype->bytes);
      });
  };
}

Trial randomTrial(const OpInfo &op, const std::string &target, uint64_t seed) {
  // Each op and target gets specs of its own from a seed.
  Dice dice(seed, std::string(op.name) + target);

  Trial trial{.spec = randomSpec(op, dice), .target = target, .seed = seed};
  bool isStrided = dice.oneIn(3);
  if (isStrided)
    pickLayouts(trial.spec, dice);
  for (InputSpec &input : trial.spec.inputs) {
    input.constant =
        trial.spec.isWeights(input) ? !dice.oneIn(3) : dice.oneIn(12);
    if (input.constant ? !dice.oneIn(4) : dice.oneIn(8))
      trial.bound.push_back(input.label());
  }
  if (dice.oneIn(3))
    trial.compiled = withOpenExtents(trial.spec, dice);
  if (isStrided && dice.oneIn(5))
    trial.compiled = withDenseTensors(trial.compiled.value_or(trial.spec));
  if (op.family == OpFamily::Unpool && dice.oneIn(2))
    scatterIndices(trial, dice.pick({1, 20, 500}));
  return trial;
}

} // namespace opsmith::test
