// Part of every program in a build with sanitizers.

extern "C" const char *addressSettings() asm("__asan_default_options");
extern "C" const char *undefinedSettings() asm("__ubsan_default_options");

/// The prebuilt LLVM shares inline functions with our code, but not their
/// bookkeeping of containers and arenas, so those checks would cry wolf. And a
/// failed allocation is an error that the library reports.
const char *addressSettings() {
  return "detect_container_overflow=0:allow_user_poisoning=0:"
         "allocator_may_return_null=1";
}

const char *undefinedSettings() { return "print_stacktrace=1"; }
