// Sliding windows over dense images, which are [batch, spatial..., channels] so
// that the innermost loop is contiguous. Filters are [taps..., narrow channels,
// wide channels of one group].
#pragma once

#include "reference/Array.h"

namespace opsmith::reference {

/// On each axis, narrow position `i` and tap `t` meet the wide position
/// `i * stride + t * dilation - pad`.
struct Window {
  Integers taps, strides, dilations, pads;
  int64_t groups = 1;
};

/// Between the layout above and the user's [narrow, wide, taps...].
Numbers tapsFirst(Numbers filter);
Numbers tapsLast(Numbers filter);

// These three add their sums to the argument that is not const.

void addToNarrow(const Window &window, Numbers &narrow, const Numbers &filter,
                 const Numbers &wide);
void addToWide(const Window &window, const Numbers &narrow,
               const Numbers &filter, Numbers &wide);
void addToFilter(const Window &window, const Numbers &narrow, Numbers &filter,
                 const Numbers &wide);

/// These two pool to the same shape, and ignore the padding.
Numbers poolMax(const Window &window, const Numbers &image);
Numbers poolSum(const Window &window, const Numbers &image);

} // namespace opsmith::reference
