#include "runtime/process/ThreadBuffers.h"

#include <pthread.h>

namespace opsmith {

/// A thread_local would be gone before the host's exit handlers and static
/// destructors, which may still call a kernel.
static pthread_key_t buffersKey;

[[gnu::constructor]] static void makeBuffersKey() {
  pthread_key_create(
      &buffersKey, [](void *own) { delete static_cast<ThreadBuffers *>(own); });
}

ThreadBuffers &getThreadBuffers() {
  void *own = pthread_getspecific(buffersKey);
  if (!own)
    pthread_setspecific(buffersKey, own = new ThreadBuffers);
  return *static_cast<ThreadBuffers *>(own);
}

} // namespace opsmith
