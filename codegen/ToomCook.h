// What the pass `ops-toom-cook` and the cost model share.
#pragma once

#include "codegen/Form.h"

namespace opsmith::codegen {

/// The most products that one transform may have, since its error grows fast.
inline constexpr int64_t mostToomCookPoints = 8;

/// Three matrices, with a row for each point, for which the sum over the points
/// of `positions[q] * taps[j] * window[i]` is 1 if `i` is `q + j`, and else 0.
/// Only the last point uses the last tap alone.
struct ToomCookMatrices {
  /// If `reversed`, `i` is `q - j + tapCount - 1` instead.
  ToomCookMatrices(int64_t positionCount, int64_t tapCount, bool reversed);

  llvm::SmallVector<double> positions, taps, window;
};

/// A window of the first input: it moves along `position`, and holds `tap`.
struct Slide {
  int position, tap;
  /// How many positions one step of the tap spans, or the reverse. One is 1.
  int64_t dilation, stride;
};

/// The axes of a product of windows, by their part in it.
struct WindowRoles {
  llvm::SmallVector<Slide, 3> slides;
  /// Whether the taps are in the output, and the positions are summed.
  bool findsFilter = false;
  /// The longest axis that the filter shares only with the windows, and the
  /// longest that it shares only with the third operand.
  int windowChannel = -1, laneChannel = -1;
};

std::optional<WindowRoles> findWindowRoles(const Form &form);

/// Gives the first half of the phases a window one position later. Then all
/// phases start at the output's edge, and none computes a position that is cut
/// off. The halves become an axis of their own, or the phase's if it has two.
/// Returns false, and changes nothing, unless padding cuts off half a stride.
bool skewPhase(Form &form, int phase);

} // namespace opsmith::codegen
