#pragma once

#include "runtime/gpu/simulator/Counts.h"
#include "runtime/gpu/simulator/Fiber.h"
#include "runtime/gpu/simulator/GlobalMemory.h"
#include "runtime/gpu/simulator/SharedMemory.h"

#include <deque>
#include <span>

namespace opsmith::simulator {

struct Instruction;

/// A `cp.async` that has not been waited for.
struct AsyncCopy {
  Request target;
  std::array<std::byte, 16> bytes;
  int64_t group;
};

struct Thread {
  int number = 0;
  Fiber *fiber = nullptr;

  /// Where it is, as Hooks.h describes it. `site` is null once it has ended.
  const char *site = nullptr;
  int64_t iteration = 0;
  const Instruction *instruction = nullptr;
  uint64_t *words = nullptr;

  std::deque<AsyncCopy> copies; ///< The oldest first.
  int64_t committedGroups = 0;
};

/// What the blocks of one launch have in common.
struct Grid {
  const GpuFunction &function;
  const GlobalMemory &memory;
  Counts *counts; ///< Null if nobody asked.
};

/// Runs one block at a time. Each thread runs alone until it needs others, so
/// the lanes of a warp are as far out of step as PTX allows.
class Block {
public:
  explicit Block(const Grid &grid);

  /// Throws if a thread breaks a rule.
  void run(std::span<const int64_t> parameters, int64_t number);

  /// Runs `body(block, thread)` for a hook. Generated code cannot be unwound,
  /// so if that throws, the thread never continues and `run` throws.
  template <typename Body>
  static void enter(const char *site, int64_t iteration, const Body &body) {
    Block &block = *running;
    Thread &thread = *block.current;
    thread.site = site;
    thread.iteration = iteration;
    try {
      body(block, thread);
      return;
    } catch (const std::exception &error) {
      block.fault = block.describeFault(thread, error.what());
    }
    thread.fiber->suspend();
  }

  /// Returns once the thread's warp or block has executed its instruction.
  static void waitForOthers(Thread &thread) { thread.fiber->suspend(); }

  /// Checks and counts an access, and returns where it lies.
  std::byte *locate(const Thread &thread, const Request &request);
  /// The same for one that only shared memory can serve.
  std::byte *locateShared(const Thread &thread, const Request &request);

  /// Copies `bytes` from `source` to `target`, and fills the rest with zeros.
  void beginCopy(Thread &thread, const Request &target, int64_t source,
                 int32_t bytes);
  /// Ends the copies of the groups before `group`.
  void endCopies(Thread &thread, int64_t group);

  const Grid &grid;
  SharedMemory shared;
  int64_t number = 0; ///< `ctaid.x`

private:
  static void runThread();
  void runWarp(std::span<Thread> lanes);
  bool executeTogether(std::span<Thread> group);
  void admit(const Thread &thread, const Request &request) const;
  std::string describeFault(const Thread &thread,
                            const std::string &what) const;

  static thread_local Block *running;
  std::vector<Thread> threads;
  Thread *current = nullptr;
  std::span<const int64_t> parameters;
  std::string fault;
};

} // namespace opsmith::simulator
