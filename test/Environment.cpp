// Part of every test program, so that none reads or writes the user's cache and
// all verify the IR after each pass, even when they are run by hand.
#include <cstdlib>

[[gnu::constructor]] static void setTestEnvironment() {
  setenv("OPSMITH_CACHE_DIR", "", /*replace=*/1);
  setenv("OPSMITH_VERIFY", "1", /*replace=*/0);
}
