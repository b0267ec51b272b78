// Convolutions for the tests of Toom-Cook.
#pragma once

#include "test/numerics/Schedules.h"
#include "test/numerics/TargetTest.h"

namespace opsmith::test {

struct Layer {
  /// Without "conv" and the count of axes: "" or "_transpose".
  std::string kind;
  Integers pixels;
  int64_t taps = 3, stride = 1, dilation = 1, pad = 1, groups = 1;
  int64_t in = 64, out = 64, batch = 2;
  std::string_view dtype = "float32";
  bool channelsLast = false, hasBias = false;
};

Spec specOf(const Layer &layer);

/// Few channels, and extents that few tiles divide. Each phase has `taps`.
Layer randomLayer(int64_t axes, int64_t taps, Dice &dice);

/// The values of `toom_cook` in a schedule, or nothing if it has none.
std::string transformsIn(const std::string &schedule);

/// The subject is "plain" or "transpose", with "_grad" for its gradients.
class LayerTest : public TargetTest {
protected:
  Spec specFor(Layer layer) const;
  /// Gives the layer these transforms and random tiles, and perhaps open axes.
  Trial forced(const Layer &layer, std::span<const Transform> transforms,
               Dice &dice) const;
  Layer usualLayer() const;
};

inline const Names layerSubjects{"plain", "transpose", "plain_grad",
                                 "transpose_grad"};

} // namespace opsmith::test
