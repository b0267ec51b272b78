#include "runtime/process/ForkGuard.h"

#include <pthread.h>

namespace opsmith {

/// A waiting fork goes first, or busy threads could keep it out for ever.
static constexpr pthread_rwlock_t unlocked =
    PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static pthread_rwlock_t gate = unlocked;
static thread_local int depth = 0;

[[gnu::constructor]] static void makeForksWait() {
  // The child's thread has a new identity, so it cannot unlock.
  pthread_atfork([] { pthread_rwlock_wrlock(&gate); },
                 [] { pthread_rwlock_unlock(&gate); }, [] { gate = unlocked; });
}

ForkGuard::ForkGuard() {
  if (depth++ == 0)
    pthread_rwlock_rdlock(&gate);
}

ForkGuard::~ForkGuard() {
  if (--depth == 0)
    pthread_rwlock_unlock(&gate);
}

} // namespace opsmith
