/* What Program.cpp generates for Harness.c: each kernel under one signature. */
#pragma once

#include "engine/aot/Prelude.h"

/* `tensors` are those with data, in the order of the spec. */
struct Kernel {
  int dimCount, shapeCount;
  size_t (*packedBytes)(void);
  void (*pack)(void **tensors, void *packed);
  int (*outputShape)(const int64_t *dims, int64_t *shape);
  size_t (*scratchBytes)(const int64_t *dims, int threads);
  int (*run)(const int64_t *dims, void **tensors, const void *packed,
             void *scratch, const opsmith_threads *pool);
};

enum Role { PassedInput, ConstantInput, Output };
