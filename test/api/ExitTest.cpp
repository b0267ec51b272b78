#include "test/api/Support.h"

#include <chrono>
#include <cstdlib>
#include <thread>

namespace opsmith::test {
namespace {

/// Compiles on a thread of the host's and in the background, and exits.
[[noreturn]] void exitAmidCompiles() {
  // It is registered first, so it runs after any destructor of the compiler's
  // lazy statics, and gives the compiles time to trip over them.
  std::atexit(
      [] { std::this_thread::sleep_for(std::chrono::milliseconds(200)); });
  std::thread([] {
    for (int width = 1;; ++width) {
      Kernel kernel =
          compile(convSpec("[2, 4, 3, " + std::to_string(width) + "]"), "cpu",
                  OPSMITH_COMPILE_QUICK);
      wait();
    }
  }).detach();
  while (resultOf<opsmith_cache_info>(opsmith_get_cache_info).compiles < 3)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  std::exit(0);
}

TEST(Exit, IsCleanAmidCompiles) {
  // A fresh process, in which nothing has been compiled.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(exitAmidCompiles(), testing::ExitedWithCode(0), "^$");
}

/// The filter's pack is large enough to be unmapped when it is freed.
[[noreturn]] void callAfterExit() {
  static Kernel kernel = compile(R"({"op": "conv1d", "inputs": {
    "Input": {"shape": [1, 512, 64]}, "Filter": {"shape": [512, 512, 1],
    "strides": [1024, 2, 1], "constant": true}}})");
  static Array x({1, 512, 64}), w({512, 512, 1}, {1024, 2, 1}), y({1, 512, 64});
  auto call = [] {
    kernel({{"Input", x.get()}, {"Filter", w.get()}}, {{"Output", y.get()}});
  };
  call();
  std::atexit(call);
  std::exit(0);
}

TEST(Exit, LetsItsHandlersCallAKernel) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(callAfterExit(), testing::ExitedWithCode(0), "^$");
}

} // namespace
} // namespace opsmith::test
