#include "reference/Window.h"

#include <cmath>

namespace opsmith::reference {

Numbers tapsFirst(Numbers filter) {
  return moveAxis(moveAxis(std::move(filter), 0, -1), 0, -1);
}

Numbers tapsLast(Numbers filter) {
  return moveAxis(moveAxis(std::move(filter), -1, 0), -1, 0);
}

/// Calls `visit(narrowPixel, tap, widePixel)`, all flat, wherever they meet.
template <typename Visit>
static void forEachMeeting(const Window &window, const Integers &narrowShape,
                           const Integers &wideShape, const Visit &visit) {
  auto pixels = std::span(narrowShape).first(narrowShape.size() - 1);
  int64_t pixelCount = countElements(pixels);
  Integers position(pixels.size());
  for (int64_t tap = 0; tap < countElements(window.taps); ++tap) {
    Integers tapPosition = positionOf(tap, window.taps);
    for (int64_t pixel = 0; pixel < pixelCount; ++pixel) {
      int64_t widePixel = position[0];
      bool isInside = true;
      for (size_t axis = 0; isInside && axis < window.taps.size(); ++axis) {
        int64_t at = position[axis + 1] * window.strides[axis] +
                     tapPosition[axis] * window.dilations[axis] -
                     window.pads[axis];
        isInside = at >= 0 && at < wideShape[axis + 1];
        widePixel = widePixel * wideShape[axis + 1] + at;
      }
      if (isInside)
        visit(pixel, tap, widePixel);
      for (size_t axis = pixels.size(); axis-- > 0; position[axis] = 0)
        if (++position[axis] < pixels[axis])
          break;
    }
  }
}

/// Calls `visit(narrow, filter, wide, length)` for each narrow element and tap,
/// with the rows of the filter and of the wide image that it is paired with.
template <typename Narrow, typename Filter, typename Wide, typename Visit>
static void forEachRow(const Window &window, Narrow &narrow, Filter &filter,
                       Wide &wide, const Visit &visit) {
  int64_t channels = narrow.shape.back(), length = filter.shape.back();
  int64_t perGroup = channels / window.groups;
  auto visitPixel = [&](int64_t pixel, int64_t tap, int64_t widePixel) {
    for (int64_t group = 0, channel = 0; channel < channels; ++group)
      for (int64_t member = 0; member < perGroup; ++member, ++channel)
        visit(narrow.values[pixel * channels + channel],
              filter.values.data() + (tap * channels + channel) * length,
              wide.values.data() + (widePixel * window.groups + group) * length,
              length);
  };
  forEachMeeting(window, narrow.shape, wide.shape, visitPixel);
}

static void addScaled(double *sums, double factor, const double *row,
                      int64_t length) {
  for (int64_t i = 0; i < length; ++i)
    sums[i] += factor * row[i];
}

static void addToNarrow(const Window &window, Numbers &narrow,
                        const Numbers &filter, const Numbers &wide) {
  forEachRow(window, narrow, filter, wide,
             [](double &sum, auto *weights, auto *row, int64_t length) {
               sum = std::transform_reduce(row, row + length, weights, sum);
             });
}

static void addToWide(const Window &window, const Numbers &narrow,
                      const Numbers &filter, Numbers &wide) {
  forEachRow(window, narrow, filter, wide,
             [](double value, auto *weights, auto *sums, int64_t length) {
               addScaled(sums, value, weights, length);
             });
}

void addToFilter(const Window &window, const Numbers &narrow, Numbers &filter,
                 const Numbers &wide) {
  forEachRow(window, narrow, filter, wide,
             [](double value, auto *sums, auto *row, int64_t length) {
               addScaled(sums, value, row, length);
             });
}

Numbers applyFilter(const Window &window, const Numbers &image, Numbers filter,
                    bool toWide, const Integers &shape) {
  Numbers result(shape), weights = tapsFirst(std::move(filter));
  if (toWide)
    addToWide(window, image, weights, result);
  else
    addToNarrow(window, result, weights, image);
  return result;
}

void addBias(Numbers &image, const Numbers &bias) {
  for (size_t i = 0; i < image.values.size(); ++i)
    image.values[i] += bias.values[i % bias.values.size()];
}

template <typename Combine>
static Numbers pool(const Window &window, const Numbers &image, double start,
                    const Combine &combine) {
  Numbers result(image.shape, start);
  int64_t channels = image.shape.back();
  auto visitPixel = [&](int64_t pixel, int64_t, int64_t source) {
    for (int64_t channel = 0; channel < channels; ++channel) {
      double &total = result.values[pixel * channels + channel];
      total = combine(total, image.values[source * channels + channel]);
    }
  };
  forEachMeeting(window, image.shape, image.shape, visitPixel);
  return result;
}

Numbers poolMax(const Window &window, const Numbers &image) {
  return pool(window, image, -INFINITY, [](double best, double value) {
    return value > best || std::isnan(value) ? value : best;
  });
}

Numbers poolSum(const Window &window, const Numbers &image) {
  return pool(window, image, 0, std::plus());
}

} // namespace opsmith::reference
