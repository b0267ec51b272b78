// Lets the interpreter exit while a daemon thread is inside this module.
//
// Before 3.14, Python ends a thread that asks for the GIL during shutdown with
// pthread_exit, which unwinds its stack. Our destructors would then free Python
// objects without the GIL, and a `noexcept` function or a `catch (...)` would
// abort the process. So such a thread sleeps until the process ends instead, as
// it does in later versions of Python.
#pragma once

namespace opsmith::python {

/// This module's own frames need no call: the linker guards them. But a call
/// also runs code of the array libraries that gives up the GIL, as PyTorch does
/// to free a tensor, and that code ends in std::terminate. This makes it sleep
/// too, and passes every other std::terminate on to the handler that was there.
void guardAgainstShutdown();

} // namespace opsmith::python
