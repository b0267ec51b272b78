#pragma once

#include "reference/View.h"

#include <dlpack/dlpack.h>

namespace opsmith::test {

/// A tensor between two pages that fault when touched. Sanitizers cannot see
/// generated code, but these can.
class GuardedTensor {
public:
  /// The end of the tensor that touches its guard page.
  enum class Edge : uint8_t { Start, End };

  /// Every byte starts as one that makes any float huge or NaN.
  GuardedTensor(const DType &dtype, const Integers &shape,
                const std::optional<Integers> &strides, Edge edge);
  GuardedTensor(const GuardedTensor &) = delete;
  GuardedTensor &operator=(const GuardedTensor &) = delete;
  ~GuardedTensor();

  const reference::View &view() const { return elements; }
  const DLTensor *dlpack() const { return &tensor; }

  /// All memory between the guards.
  std::span<std::byte> getPages() const { return pages; }

  /// `protection` is as for mprotect.
  void protect(int protection);
  /// Whether every byte that belongs to no element is as it started.
  bool hasCleanGaps() const;

private:
  reference::View elements;
  DLTensor tensor;
  /// The pages between the guards.
  std::span<std::byte> pages;
};

} // namespace opsmith::test
