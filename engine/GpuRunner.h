#pragma once

#include "engine/Checks.h"
#include "runtime/abi/KernelImage.h"

namespace opsmith {

/// How one call runs on a GPU or in the simulator. A CPU needs none of it.
struct GpuCall {
  void *stream = nullptr;
  /// Whether to return only once the outputs are written. A call on the host's
  /// arrays always does.
  bool waits = true;
  /// If set, the simulator appends its counts.
  std::string *stats = nullptr;
  /// If set, is given a function that runs the kernel as many times as it is
  /// told and waits, with no copy to or from the host.
  std::function<void(const std::function<void(int)> &)> time;
};

/// Runs one compiled GPU kernel, on one device or in the simulator. It trusts
/// its tensors to have been checked.
class GpuRunner {
public:
  /// Both `signature` and `code` must outlive it.
  static std::unique_ptr<GpuRunner> create(const Signature &signature,
                                           const KernelCode &code, int device);
  virtual ~GpuRunner() = default;

  /// As `packInput` in Launch.h.
  virtual Buffer pack(size_t pack, const DLTensor &source) const = 0;

  /// As `launch` in Launch.h. It returns false only if the indices are on the
  /// host, where the bad one can be looked up, and else throws a Refusal.
  [[nodiscard]] virtual bool launch(Tensors inputs, Tensors outputs,
                                    std::span<int64_t> args,
                                    const int64_t *plan,
                                    const GpuCall &call) const = 0;

  /// Whether a CUDA graph may hold the addresses of its packs.
  virtual bool wasCaptured() const { return false; }
};

} // namespace opsmith
