/* Doubles the length of a signal and lifts it by one, with a kernel that was
 * compiled beforehand. The program needs no part of opsmith:
 *
 *   opsmith compile ahead_of_time.json --target x86-64-v2 --emit obj -o up.o
 *   cc ahead_of_time.c up.o
 */
#include "up.h"

#include <stdio.h>
#include <stdlib.h>

int main(void) {
  const float taps[] = {0.5F, 1, 0.5F}, bias[] = {1}, signal[] = {0, 8, 4};
  const int64_t dims[up_dim_count] = {3};
  int64_t shape[up_shape_count];
  if (up_output_shape(dims, shape) != OPSMITH_RUN_OK)
    return 1;

  void *packed = malloc(up_packed_bytes());
  void *scratch = malloc(up_scratch_bytes(dims, 1));
  float *result = malloc(shape[2] * sizeof(float));
  if (!result)
    abort();
  up_pack(taps, bias, packed);
  int status = up_run(dims, signal, packed, result, scratch, NULL);

  if (status == OPSMITH_RUN_OK) {
    for (int64_t i = 0; i < shape[2]; ++i)
      printf("%g ", result[i]);
    puts("");
  } else {
    fprintf(stderr, "up_run returned %d\n", status);
  }
  free(result);
  free(scratch);
  free(packed);
  return status;
}
