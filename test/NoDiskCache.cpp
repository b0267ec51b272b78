// Part of every test program, so that none reads or writes the user's cache,
// even when it is run by hand.
#include <cstdlib>

[[gnu::constructor]] static void turnDiskCacheOff() {
  setenv("OPSMITH_CACHE_DIR", "", /*replace=*/1);
}
