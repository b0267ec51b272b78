/* A plain C program that calls shipped kernels: harness THREADS <calls >results
 *
 * For each kernel it reads the dims, the count of tensors, and each tensor's
 * role, size, origin and pages. It writes the status, the outputs' extents and
 * the outputs' pages. All numbers have 64 bits.
 */
#include "test/numerics/shipped/Harness.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

extern const struct Kernel kernels[];
extern const int kernelCount;

enum { PageBytes = 4096, GuardBytes = 1 << 20, MostItems = 256 };

static void receive(void *data, size_t bytes) {
  if (fread(data, 1, bytes, stdin) != bytes)
    abort();
}

/* Poisoned memory that ends where a guard starts, and has another before it. */
static char *allocate(size_t bytes) {
  size_t pages = (bytes + PageBytes - 1) / PageBytes * PageBytes;
  char *start = mmap(NULL, pages + 2 * GuardBytes, PROT_NONE,
                     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED)
    abort();
  start += GuardBytes;
  mprotect(start, pages, PROT_READ | PROT_WRITE);
  memset(start, 0xff, pages);
  return start + pages - bytes;
}

/* With threads, `packed` and `scratch` are misaligned as well. */
static void *allocateForKernel(size_t bytes, int threads) {
  return bytes ? allocate(bytes + threads) : NULL;
}

struct Worker {
  pthread_t thread;
  void (*body)(void *, int);
  void *closure;
  int number;
};

static void *work(void *context) {
  struct Worker *worker = context;
  worker->body(worker->closure, worker->number);
  return NULL;
}

static void parallelFor(void *threads, int count, void (*body)(void *, int),
                        void *closure) {
  struct Worker workers[MostItems];
  if (count > *(int *)threads)
    abort();
  for (int i = count - 1; i >= 0; --i) {
    workers[i] = (struct Worker){.body = body, .closure = closure, .number = i};
    if (pthread_create(&workers[i].thread, NULL, work, &workers[i]) != 0)
      abort();
  }
  for (int i = 0; i < count; ++i)
    pthread_join(workers[i].thread, NULL);
}

static void call(const struct Kernel *kernel, int threads) {
  int64_t dims[MostItems], shape[MostItems], count = 0;
  struct {
    int64_t role, bytes, origin;
  } layouts[MostItems];
  char *pages[MostItems];
  void *tensors[MostItems];
  receive(dims, kernel->dimCount * sizeof dims[0]);
  receive(&count, sizeof count);
  for (int i = 0; i < count; ++i) {
    receive(&layouts[i], sizeof layouts[i]);
    pages[i] = allocate(layouts[i].bytes);
    receive(pages[i], layouts[i].bytes);
    tensors[i] = pages[i] + layouts[i].origin;
    if (layouts[i].role != Output)
      mprotect(pages[i], layouts[i].bytes, PROT_READ);
  }

  void *packed = allocateForKernel(kernel->packedBytes(), threads);
  kernel->pack(tensors, packed);
  for (int i = 0; i < count; ++i)
    if (layouts[i].role == ConstantInput)
      mprotect(pages[i], layouts[i].bytes, PROT_NONE);
  opsmith_threads pool = {threads, parallelFor, &threads};
  int64_t status = kernel->outputShape(dims, shape);
  if (status == OPSMITH_RUN_OK)
    status = kernel->run(
        dims, tensors, packed,
        allocateForKernel(kernel->scratchBytes(dims, threads), threads),
        threads ? &pool : NULL);

  fwrite(&status, sizeof status, 1, stdout);
  fwrite(shape, sizeof shape[0], kernel->shapeCount, stdout);
  for (int i = 0; i < count; ++i)
    if (layouts[i].role == Output)
      fwrite(pages[i], 1, layouts[i].bytes, stdout);
  fflush(stdout);
}

int main(int argc, char **argv) {
  if (argc != 2)
    return 2;
  for (int i = 0; i < kernelCount; ++i)
    call(&kernels[i], (int)strtol(argv[1], NULL, 10));
}
