// Recognises sliding windows in a form.
#pragma once

#include "codegen/cpu/toomcook/Matrices.h"
#include "codegen/form/Form.h"

namespace opsmith::codegen {

/// A window of the first input: it moves along `position`, and holds `tap`.
struct Slide {
  int position, tap;
  /// Neighbouring taps lie `dilation` positions apart, or neighbouring
  /// positions `stride` taps apart. At least one of the two is 1.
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
