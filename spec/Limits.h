// Bounds far above real use. They keep refusals quick and index arithmetic
// within 64 bits. docs/specs.md lists them.
#pragma once

#include <cstdint>

namespace opsmith::limits {

inline constexpr int64_t specBytes = int64_t(1) << 24;
inline constexpr int64_t scheduleBytes = int64_t(1) << 16;
/// Of a spec's JSON, and of its schedule.
inline constexpr int64_t nesting = 16;
inline constexpr int64_t numberCharacters = 1024;
inline constexpr int64_t rank = 32;
/// Of one channel pair of a filter.
inline constexpr int64_t taps = int64_t(1) << 20;
/// Of `strides`, `dilations` and `ksize`.
inline constexpr int64_t windowStep = int64_t(1) << 16;
/// Of the least common multiples of stride and dilation, multiplied over the
/// axes on which neither divides the other. The phases visit so many points.
inline constexpr int64_t period = int64_t(1) << 24;
/// Of `paddings`, `groups` and `workspace_size_MB`.
inline constexpr int64_t count = INT32_MAX;
/// Of an axis that a window slides over.
inline constexpr int64_t spatialExtent = int64_t(1) << 40;
/// In elements, from one end of an axis with explicit strides to the other.
inline constexpr int64_t axisSpan = int64_t(1) << 53;

} // namespace opsmith::limits
