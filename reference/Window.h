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

/// Adds the products of the two images to `filter`.
void addToFilter(const Window &window, const Numbers &narrow, Numbers &filter,
                 const Numbers &wide);

/// The wide image of `shape` that a narrow `image` makes with a `filter` in the
/// user's layout, or else the narrow one that a wide image makes.
Numbers applyFilter(const Window &window, const Numbers &image, Numbers filter,
                    bool toWide, const Integers &shape);

void addBias(Numbers &image, const Numbers &bias);

/// These two pool to the same shape, and ignore the padding.
Numbers poolMax(const Window &window, const Numbers &image);
Numbers poolSum(const Window &window, const Numbers &image);

} // namespace opsmith::reference
