#ifndef OPSMITH_KERNEL_PRELUDE
#define OPSMITH_KERNEL_PRELUDE

#include <stddef.h>
#include <stdint.h>

/* Each kernel NAME has five functions. They are reentrant and allocate nothing.
 *
 * NAME_packed_bytes   The size of `packed`. If it is 0, `packed` may be NULL.
 * NAME_pack           Copies the constant inputs into `packed`, once for any
 *                     number of runs. Do not move `packed` afterwards.
 * NAME_output_shape   Writes the extents of each output in turn, which are
 *                     NAME_shape_count in all. Returns a status.
 * NAME_scratch_bytes  The size of `scratch` for a pool of up to `threads`, or
 *                     0 if `dims` are bad. If it is 0, `scratch` may be NULL.
 * NAME_run            Writes the outputs, which must overlap nothing else, and
 *                     returns a status. Runs at once need a `scratch` each.
 *
 * `dims` holds the NAME_dim_count extents that were -1, and is NULL if there
 * are none. A tensor is passed as the address of the element whose indices are
 * all zero. `packed` and `scratch` may have any alignment.
 */

enum {
  OPSMITH_RUN_OK = 0,
  /* This CPU lacks instructions of the kernel's target. */
  OPSMITH_RUN_WRONG_CPU = 1,
  /* `dims` is NULL, or breaks one of the op's shape rules. */
  OPSMITH_RUN_BAD_DIMS = 2,
  /* An index lies outside its plane. The outputs hold no result. */
  OPSMITH_RUN_BAD_INDEX = 3,
  /* `packed`, `scratch` or `shape` is NULL, or `packed` has lost its place. */
  OPSMITH_RUN_BAD_MEMORY = 4
};

/* The caller's threads. Without them, a run stays on the calling thread. */
typedef struct opsmith_threads {
  int threads;
  /* Calls `body(closure, i)` once for each i from 0 to below `count`, on any
   * threads and in any order, and returns when all have returned. `count` is
   * at most `threads`. */
  void (*parallel_for)(void *context, int count,
                       void (*body)(void *closure, int i), void *closure);
  void *context;
} opsmith_threads;

#endif
