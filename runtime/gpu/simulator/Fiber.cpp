#include "runtime/gpu/simulator/Fiber.h"

#include <cstdint>
#include <new>
#include <sys/mman.h>

namespace opsmith::simulator {

static constexpr size_t stackBytes = 256 << 10, guardBytes = 4096;
static constexpr int savedRegisters = 6;

Fiber::Fiber() {
  void *memory = mmap(nullptr, guardBytes + stackBytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED)
    throw std::bad_alloc();
  stack.reset(memory);
  mprotect(memory, guardBytes, PROT_NONE);
}

void Fiber::Unmap::operator()(void *stack) const {
  munmap(stack, guardBytes + stackBytes);
}

void Fiber::restart(void (*body)()) {
  // Tops at one offset in their pages would all fall in the same cache sets.
  auto start = reinterpret_cast<uintptr_t>(stack.get());
  uintptr_t stagger = start / guardBytes % 61 * 64;
  auto **top =
      reinterpret_cast<void **>(start + guardBytes + stackBytes - stagger);
  // A function starts with a return address above a multiple of 16 bytes.
  *--top = nullptr;
  *--top = reinterpret_cast<void *>(body);
  own = static_cast<void *>(top - savedRegisters);
}

/// Saves the registers that the x86-64 System V ABI has a callee preserve.
[[gnu::naked, gnu::noinline]] void Fiber::switchStacks(void ** /*from*/,
                                                       void * /*to*/) {
  asm("push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
      "mov %rsp, (%rdi); mov %rsi, %rsp\n"
      "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; ret");
}

} // namespace opsmith::simulator
