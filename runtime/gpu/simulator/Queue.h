#pragma once

#include "runtime/gpu/GpuQueue.h"
#include "runtime/gpu/simulator/GlobalMemory.h"
#include "runtime/process/Memory.h"

namespace opsmith::simulator {

/// Makes memory in which every float is NaN, so that reading what was never
/// written shows.
Buffer allocatePoisoned(int64_t bytes);

/// Runs each launch at once, and throws if it breaks a rule.
class Queue : public GpuQueue {
public:
  /// The program may touch `memory` and what it borrows. Unless `stats` is
  /// null, each launch appends its counts.
  Queue(const GpuProgram &program, GlobalMemory memory,
        std::string *stats = nullptr);
  Queue(const Queue &) = delete;
  Queue &operator=(const Queue &) = delete;

  int64_t borrow(int64_t bytes, const std::string &name) override;
  void launch(size_t function, int64_t blocks,
              std::span<int64_t> parameters) override;

  bool sawBadIndex() const { return flag != 0; }

private:
  const GpuProgram &program;
  GlobalMemory memory;
  std::string *stats;
  std::vector<Buffer> borrowed;
  int32_t flag = 0;
};

} // namespace opsmith::simulator
