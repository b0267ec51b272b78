extern "C" const char *suppressions() asm("__tsan_default_suppressions");

/// The prebuilt MLIR counts the weak pointers of its thread-local caches with
/// atomics that the sanitizer cannot see, and then calls our instrumented copy
/// of this function. Races inside the destructors that it runs still count.
const char *suppressions() { return "race_top:_M_release_last_use\n"; }
