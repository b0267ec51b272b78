#pragma once

#include <memory>

namespace opsmith::simulator {

/// A stack of its own, which takes turns with the code that resumes it. Unlike
/// swapcontext, a turn makes no system call.
class Fiber {
public:
  Fiber();

  /// Drops whatever was running. The next turn calls `body`, which must never
  /// return or throw.
  void restart(void (*body)());

  /// Runs the fiber until it suspends itself.
  void resume() { switchStacks(&caller, own); }
  void suspend() { switchStacks(&own, caller); }

private:
  struct Unmap {
    void operator()(void *stack) const;
  };

  static void switchStacks(void **from, void *to);

  std::unique_ptr<void, Unmap> stack;
  void *own = nullptr, *caller = nullptr;
};

} // namespace opsmith::simulator
