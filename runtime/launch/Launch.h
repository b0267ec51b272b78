// Runs a KernelCode. KernelImage.h describes `args` and `plan`.
#pragma once

#include "runtime/abi/KernelImage.h"
#include "runtime/process/Memory.h"

#include <span>

namespace opsmith {

/// Makes the kernel's pack number `pack` from the input at `source`.
Buffer packInput(const KernelCode &code, size_t pack, const void *source);

/// Runs every step. `args` holds the tensors, the open extents, and the packs
/// that were made beforehand. Packs that are 0 there are made for this call
/// alone, in the calling thread's buffer, as are the temporaries.
///
/// Returns false if an index tensor holds a value out of range.
[[nodiscard]] bool launch(const KernelCode &code, std::span<int64_t> args,
                          const int64_t *plan);

} // namespace opsmith
