#pragma once

#include "llvm/ADT/SmallVector.h"

#include <cmath>

namespace opsmith::codegen {

/// The most products that one transform may have, since its error grows fast.
inline constexpr int64_t mostToomCookPoints = 8;

/// Three matrices, with a row for each point, for which the sum over the points
/// of `positions[q] * taps[j] * window[i]` is 1 if `i` is `q + j`, and else 0.
/// Only the last point uses the last tap alone.
struct ToomCookMatrices {
  /// If `reversed`, `i` is `q - j + tapCount - 1` instead.
  ToomCookMatrices(int64_t positionCount, int64_t tapCount, bool reversed);

  size_t pointCount() const { return size_t(std::sqrt(window.size())); }

  llvm::SmallVector<double> positions, taps, window;
};

} // namespace opsmith::codegen
