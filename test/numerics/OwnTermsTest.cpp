// Each result is as accurate as its own terms allow, though Toom-Cook mixes it
// with its neighbours. The check of every trial holds that bound for each
// element, so these tests only have to supply data that strains it.
#include "test/numerics/Layers.h"
#include "test/numerics/RandomSpec.h"

#include "opsmith/opsmith.hpp"

#include <cmath>

namespace opsmith::test {
namespace {

/// An element of an input, with its random value. The channels of an image come
/// first in `at` and `shape`, whatever its layout is.
struct Element {
  bool isFilter() const { return label == "Filter"; }
  bool isImage() const { return label == "Input" || label == "Output@GRAD"; }
  /// Where it lies along an axis, from 0 to 1. The last axis is -1.
  double along(int axis) const {
    size_t own = axis < 0 ? at.size() + axis : axis;
    return double(at[own]) / double(shape[own]);
  }

  const std::string &label;
  Integers at, shape;
  double x;
};

using Pattern = std::function<double(const Element &)>;

void applyPattern(Trial &trial, const Pattern &pattern,
                  bool channelsLast = false) {
  changeInputs(trial, [=, spec = trial.spec](const std::string &label,
                                             int64_t flat, double x) {
    const Integers &shape = spec.findInput(label)->shape;
    Element element{label, reference::positionOf(flat, shape), shape, x};
    if (channelsLast && element.isImage())
      for (Integers *list : {&element.at, &element.shape})
        std::rotate(list->begin() + 1, list->end() - 1, list->end());
    return pattern(element);
  });
}

/// A fixed target, so that the cost model makes the same choice everywhere.
Trial withTransforms(const Spec &spec) {
  Trial trial{.spec = spec, .target = "x86-64-v2"};
  std::string steps = OpSpec::parse(toJson(spec)).explain(trial.target);
  EXPECT_EQ(steps.find("direct sum"), std::string::npos) << steps;
  return trial;
}

void expectRight(const Spec &spec, const Pattern &pattern) {
  Trial trial = withTransforms(spec);
  applyPattern(trial, pattern);
  runTrial(trial);
}

const Layer square{.pixels = {24, 24}, .batch = 1};

bool isInHole(const Element &e) {
  return e.at[2] >= 3 && e.at[2] < 14 && e.at[3] >= 6 && e.at[3] < 19;
}

TEST(OwnTermsOf, ACausalLayerAreNotSpoiltByLaterSamples) {
  for (double later : {-1e9, -1e4})
    expectRight(specOf({.pixels = {128}, .in = 256, .batch = 1}),
                [=](const Element &e) {
                  return e.isImage() && e.at[2] >= 77 ? later : e.x;
                });
}

TEST(OwnTermsOf, ARasterAreNotSpoiltByItsFillValue) {
  expectRight(specOf(square), [](const Element &e) {
    return e.isImage() && e.at[1] == 5 && e.at[3] > 12 ? 9.97e36 : e.x;
  });
}

TEST(OwnTermsOf, AHoleSumToZero) {
  expectRight(specOf(square),
              [](const Element &e) { return !e.isImage() || !isInHole(e); });
}

TEST(OwnTermsOf, OneSignKeepItUnderARoot) {
  Spec spec = parseSpec(R"({"op": "conv2d", "inputs": {
      "Input": {"shape": [1, 64, 24, 24]},
      "Filter": {"shape": [64, 64, 3, 3], "constant": true}},
      "attrs": {"paddings": 1, "fuse_activation": "sqrt"}})");
  expectRight(spec, [](const Element &e) {
    return e.isImage() && isInHole(e) ? 0 : std::abs(e.x);
  });
}

TEST(OwnTermsOf, ADarkImageAreNotSpoiltByOnePixel) {
  expectRight(specOf(square), [](const Element &e) {
    return !e.isImage() ? e.x : e.at[2] == 9 && e.at[3] == 10 ? 6e4 : 0.02;
  });
}

TEST(OwnTermsOf, IntegersSumExactly) {
  auto byteOf = [](const Element &e) {
    return std::fmod(std::trunc(std::abs(e.x) * 1e6), 256);
  };
  expectRight(specOf(square), [=](const Element &e) {
    bool isIdentity = e.at[0] == e.at[1] && e.at[2] == 1 && e.at[3] == 1;
    return e.isImage() ? byteOf(e) : isIdentity;
  });
  for (const Spec &spec : {specOf(square), gradientOf(specOf(square))})
    expectRight(spec, [=](const Element &e) { return byteOf(e) - 128; });
}

TEST(OwnTermsOf, MaskedTapsGiveNoGradient) {
  expectRight(gradientOf(specOf(square)), [](const Element &e) {
    if (e.isFilter())
      return e.at[2] * 3 + e.at[3] < 4 ? e.x : 0;
    return e.label == "Input" || (e.at[2] == 9 && e.at[3] == 10) ? e.x : 0;
  });
}

TEST(OwnTermsOf, AFilterGradientAreNotSpoiltByAMaskedRegion) {
  expectRight(gradientOf(specOf(square)), [](const Element &e) {
    if (!e.isImage())
      return e.x;
    if (e.label == "Input")
      return e.at[3] > 13 ? -1e9 : e.x;
    return e.at[3] > 12 ? 0 : e.x;
  });
}

TEST(OwnTermsOf, AQuietChannelAreNotHiddenByAPrunedOne) {
  expectRight(specOf(square), [](const Element &e) {
    if (e.at[1] < 32)
      return e.isFilter() ? 0 : 1e6 * e.x;
    return e.isImage() && isInHole(e) ? 0 : e.x;
  });
}

TEST(OwnTermsOf, FaintDataAreNotSpoiltByASpike) {
  expectRight(specOf(square), [](const Element &e) {
    bool isSpike = e.at[1] == 0 && e.at[2] == 9 && e.at[3] == 10;
    return !e.isImage() ? e.x : 1e-26 * (isSpike ? 1e3 : e.x);
  });
}

/// From a little to a lot, so that some fall near any threshold of the guards.
double randomFactor(Dice &dice) {
  return std::pow(10, double(dice.between(0, dice.pick({20, 35, 70}))) / 10);
}

/// All channels, one, a block of them, or every other one.
std::function<bool(const Element &)> randomChannels(Dice &dice) {
  return [kind = dice.between(0, 3)](const Element &e) {
    return kind == 0 || (kind == 1   ? e.at[1] == 1
                         : kind == 2 ? e.along(1) < 0.5
                                     : e.at[1] % 2 == 0);
  };
}

Pattern randomImages(Dice &dice) {
  double factor = randomFactor(dice);
  double edge = double(dice.between(2, 8)) / 10;
  auto isChosen = randomChannels(dice);
  auto isInRegion = [=](const Element &e) {
    return isChosen(e) && e.along(2) > 1 - edge && e.along(-1) < edge + 0.3;
  };
  return dice.pick<Pattern>({
      // A hole, a quiet region, a fill and a loud region.
      [=](const Element &e) { return isInRegion(e) ? 0 : e.x; },
      [=](const Element &e) { return isInRegion(e) ? e.x / factor : e.x; },
      [=](const Element &e) { return isInRegion(e) ? -factor : e.x; },
      [=](const Element &e) { return isInRegion(e) ? e.x * factor : e.x; },
      // Spikes.
      [=](const Element &e) {
        return isChosen(e) && e.at[2] % 7 == 3 && e.at.back() % 7 == 3 ? factor
                                                                       : e.x;
      },
      // A ragged batch.
      [=](const Element &e) {
        return e.along(-1) > edge + e.along(0) / 2 ? 0 : e.x;
      },
      // Channels of unequal scale.
      [=](const Element &e) { return isChosen(e) ? e.x * factor : e.x; },
      // What ReLU leaves, a large mean, and few values at all.
      [=](const Element &e) { return std::max(e.x, 0.0); },
      [=](const Element &e) { return e.x + std::min(factor, 1e3); },
      [=](const Element &e) { return e.x > 3 * edge ? e.x : 0; },
  });
}

Pattern randomFilters(Dice &dice) {
  double faint = dice.oneIn(2) ? 0 : 1 / randomFactor(dice);
  auto isChosen = randomChannels(dice);
  return dice.pick<Pattern>({
      [](const Element &e) { return e.x; },
      [](const Element &e) { return e.x; },
      [](const Element &e) { return std::abs(e.x); },
      // A box filter, and an identity.
      [](const Element &) { return 0.1; },
      [=](const Element &e) {
        return e.at[0] == e.at[1] && e.at[2] == 1 ? 0.7 : faint * e.x;
      },
      // Masked taps, in all rows and in one.
      [=](const Element &e) { return e.along(-1) > 0.5 ? faint * e.x : e.x; },
      [=](const Element &e) {
        return e.at[0] == 1 && e.at[2] == 0 ? faint * e.x : e.x;
      },
      // Blocks on the diagonal.
      [=](const Element &e) {
        return (e.along(0) < 0.5) == (e.along(1) < 0.5) ? e.x : faint * e.x;
      },
      // Pruned channels, of either kind.
      [=](const Element &e) { return isChosen(e) ? faint * e.x : e.x; },
      [=](const Element &e) { return e.at[0] % 3 == 0 ? faint * e.x : e.x; },
  });
}

using OwnTerms = LayerTest;

TEST_P(OwnTerms, BoundEachResultOfDataAsUsersHaveIt) {
  constexpr int drawsPerLayer = 12;
  for (uint64_t seed : listSeeds(2)) {
    Dice dice(seed, subject());
    int64_t axes = 1 + int64_t(seed % 2), taps = dice.between(2, 3);
    Layer layer = randomLayer(axes, taps, dice);
    // With few channels the guard would pass almost nothing.
    layer.in += 16;
    layer.out += 16;
    std::vector<Transform> transforms(axes, {(axes == 1 ? 9 : 7) - taps, taps});
    layer.dtype = dice.pick({"float32", "float32", "float64", "bfloat16"});
    Trial trial = forced(layer, transforms, dice);
    for (int draw = 0; draw < drawsPerLayer; ++draw) {
      SCOPED_TRACE(concat("draw ", draw));
      applyPattern(
          trial,
          [input = randomImages(dice), gradient = randomImages(dice),
           filter = randomFilters(dice)](const Element &e) {
            if (e.isImage())
              return e.label == "Input" ? input(e) : gradient(e);
            return e.isFilter() ? filter(e) : e.x;
          },
          layer.channelsLast);
      Call call = callKernel(trial, GuardedTensor::Edge(draw % 2), Tier::Quick);
      SCOPED_TRACE(describe(trial));
      checkCall(trial, call);
    }
  }
}

OPSMITH_ON_TARGETS(OwnTerms, layerSubjects, std::vector<std::string>{"cpu"});

std::vector<double> resultOf(Trial trial, const Pattern &pattern,
                             const std::string &label) {
  applyPattern(trial, pattern);
  Call call = callKernel(trial, GuardedTensor::Edge::Start);
  return checkCall(trial, call).numbers[label].values;
}

/// The share of the rows of a square layer's output that are summed directly.
/// Integer weights in the first channel force all to be, and the bits of the
/// second then tell.
double directShareOf(const Pattern &pattern) {
  Trial trial = withTransforms(specOf({.pixels = {24, 24}, .batch = 4}));
  std::vector<double> got = resultOf(trial, pattern, "Output");
  std::vector<double> direct = resultOf(
      trial,
      [&](const Element &e) {
        return e.isFilter() && e.at[0] == 0 ? 1 : pattern(e);
      },
      "Output");
  constexpr int64_t side = 24, plane = side * side, image = 64 * plane;
  int64_t rows = 0, equalRows = 0;
  for (int64_t start = plane; start < std::ssize(got); start += image)
    for (int64_t row = start; row < start + plane; row += side, ++rows)
      equalRows += std::equal(&got[row], &got[row + side], &direct[row]);
  return double(equalRows) / double(rows);
}

TEST(Guard, LetsOrdinaryDataThrough) {
  EXPECT_EQ(directShareOf([](const Element &e) { return e.x; }), 0);
  EXPECT_EQ(directShareOf([](const Element &e) {
              return e.isImage() ? std::max(e.x, 0.0) : e.x;
            }),
            0);
}

TEST(Guard, LetsPrunedAndScaledChannelsThrough) {
  EXPECT_EQ(directShareOf([](const Element &e) {
              bool isPruned = e.at[1] % 4 == 0 || e.at[0] % 4 == 3;
              return e.isFilter() && isPruned ? 0 : e.x;
            }),
            0);
  EXPECT_EQ(directShareOf([](const Element &e) {
              double scale = e.at[1] % 2 == 0 ? 1e3 : 1e-3;
              return e.x * (e.isFilter() ? 1 / scale : scale);
            }),
            0);
}

TEST(Guard, SumsOnlyTheBlocksAtAHoleDirectly) {
  double share = directShareOf([](const Element &e) {
    return e.isImage() && e.at[0] == 2 && isInHole(e) ? 0 : e.x;
  });
  EXPECT_GT(share, 0);
  EXPECT_LE(share, 0.25);
}

TEST(Guard, ChoosesForAFilterGradientByItsData) {
  Trial trial = withTransforms(gradientOf(specOf(square))), direct = trial;
  direct.spec.options.math = Math::Direct;
  auto isDirect = [&](const Pattern &pattern) {
    return resultOf(trial, pattern, "Filter@GRAD") ==
           resultOf(direct, pattern, "Filter@GRAD");
  };
  EXPECT_FALSE(isDirect([](const Element &e) { return e.x; }));
  EXPECT_FALSE(isDirect([](const Element &e) {
    return e.label == "Input" ? std::max(e.x, 0.0) : e.x;
  }));
  EXPECT_TRUE(isDirect([](const Element &e) { return std::max(e.x, 0.0); }));
}

} // namespace
} // namespace opsmith::test
