// The library runs no static destructor, not even LLVM's. So the host may exit
// at once while another thread, or the one in the background, still compiles or
// calls. The linker sends each request to register one here.

extern "C" int skipDestructor(void (*)(void *), void *,
                              void *) asm("__wrap___cxa_atexit");

int skipDestructor(void (*)(void *), void *, void *) { return 0; }
