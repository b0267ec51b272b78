#include "python/core/Shutdown.h"

#include <nanobind/nanobind.h>
#include <unistd.h>
#include <unwind.h>

#include <exception>

namespace opsmith::python {

[[noreturn]] static void sleepForEver() {
  while (true)
    pause();
}

using Personality = _Unwind_Reason_Code(int, _Unwind_Action,
                                        _Unwind_Exception_Class,
                                        _Unwind_Exception *, _Unwind_Context *);

// The unwinder asks a C++ frame's personality routine what to run there, before
// anything runs. The linker makes `unwindFrame` that routine for this module.
extern "C" Personality unwindFrame asm("__wrap___gxx_personality_v0");
extern "C" Personality unwindAsUsual asm("__real___gxx_personality_v0");

_Unwind_Reason_Code unwindFrame(int version, _Unwind_Action actions,
                                _Unwind_Exception_Class kind,
                                _Unwind_Exception *exception,
                                _Unwind_Context *frame) {
  if (actions & _UA_FORCE_UNWIND)
    sleepForEver();
  return unwindAsUsual(version, actions, kind, exception, frame);
}

static thread_local bool runsShutdown = false;

/// Whether Python's shutdown may be ending this thread. It never ends the
/// thread that runs it, so that one still ends the process.
static bool isEndedByShutdown() {
  return !Py_IsInitialized() && !runsShutdown && !std::current_exception();
}

void guardAgainstShutdown() {
  nanobind::module_::import_("atexit").attr("register")(
      nanobind::cpp_function([] { runsShutdown = true; }));
  static const std::terminate_handler previous = std::set_terminate([] {
    if (isEndedByShutdown())
      sleepForEver();
    previous();
  });
}

} // namespace opsmith::python
