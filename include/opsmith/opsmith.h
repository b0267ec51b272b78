/* The C interface of opsmith, and its only binary interface.
 *
 * Errors.    A function that can fail returns a status, and makes no handle or
 *            text if it does. Nothing here aborts or throws. A function that
 *            returns no status needs a valid handle.
 * Ownership. A handle or text that a function returns through its last
 *            argument is the caller's, to be freed by the matching `_free`,
 *            which accepts NULL. Arguments are borrowed for the call alone.
 * Threads.   Handles never change once made, so any number of threads may use
 *            one at once, until it is freed.
 * Tensors.   `inputs` and `outputs` are arrays of pointers, one for each tensor
 *            that the spec lists, in the order of opsmith_spec_input and
 *            opsmith_spec_output.
 */
#pragma once

#include <dlpack/dlpack.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// NOLINTBEGIN(readability-identifier-naming)
#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Errors and text */

/** The values are the command's exit statuses. */
typedef enum opsmith_status {
  OPSMITH_OK = 0,
  OPSMITH_REFUSED = 2, /**< A spec, array or argument breaks a rule. */
  OPSMITH_FAILED = 3   /**< Anything else, such as too little memory. */
} opsmith_status;

/** Says why this thread's last failed call failed. Valid until its next one. */
const char *opsmith_error_message(void);

const char *opsmith_version(void);

/** `size` bytes, followed by a zero byte. */
typedef struct opsmith_text {
  char *data;
  size_t size;
} opsmith_text;

void opsmith_text_free(opsmith_text *text);

/** Describes every op, with its slots, attributes, defaults and an example. */
opsmith_status opsmith_ops_json(opsmith_text *json);

/** The same for people: one op in full, or a line for each if `op` is NULL. */
opsmith_status opsmith_describe_op(const char *op, opsmith_text *text);

/** Returns the name that specs give `dtype`, or NULL if they have none. */
const char *opsmith_dtype_name(DLDataType dtype);

/* Specs */

/** A parsed and checked op spec. Making one compiles nothing. */
typedef struct opsmith_spec opsmith_spec;

/** Parses one JSON object. */
opsmith_status opsmith_spec_parse(const char *json, opsmith_spec **spec);

/** Parses one JSON object or an array of them. If all are valid, hands each in
 * turn to `take`, which then owns it. */
opsmith_status opsmith_spec_parse_each(const char *json,
                                       void (*take)(void *context,
                                                    opsmith_spec *spec),
                                       void *context);

/** Fills the spec's -1 extents from the shapes of `inputs`, whose data is not
 * read. An input that is NULL keeps the shape that it has. */
opsmith_status opsmith_spec_with_shapes(const opsmith_spec *spec,
                                        const DLTensor *const *inputs,
                                        opsmith_spec **result);

/** Replaces the spec's options.schedule. */
opsmith_status opsmith_spec_with_schedule(const opsmith_spec *spec,
                                          const char *schedule,
                                          opsmith_spec **result);

/** One line that parses as the same spec. */
opsmith_status opsmith_spec_json(const opsmith_spec *spec, opsmith_text *json);

void opsmith_spec_free(opsmith_spec *spec);

/** One tensor of a spec. Its pointers live as long as the spec's handle. */
typedef struct opsmith_tensor_info {
  const char *slot; /**< "Filter" */
  int32_t index;    /**< Its place in a list slot, or else -1. */
  const char *name; /**< "Filter", or "Filter.0" in a list slot. */
  DLDataType dtype;
  int32_t rank;
  const int64_t *shape;   /**< -1 where known only at the call. */
  const int64_t *strides; /**< In elements; NULL for dense row-major. */
  bool constant;
  /** False for an input that only lends its shape. */
  bool has_data;
  /** The spec's `order` of the axes, or NULL. `strides` follows it if the
   * shape is known. */
  const int64_t *order;
} opsmith_tensor_info;

/** The spec's `name`, or else its op. */
const char *opsmith_spec_name(const opsmith_spec *spec);
const char *opsmith_spec_op(const opsmith_spec *spec);
size_t opsmith_spec_input_count(const opsmith_spec *spec);
size_t opsmith_spec_output_count(const opsmith_spec *spec);
/** These return NULL if `position` is not below the count. */
const opsmith_tensor_info *opsmith_spec_input(const opsmith_spec *spec,
                                              size_t position);
const opsmith_tensor_info *opsmith_spec_output(const opsmith_spec *spec,
                                               size_t position);

/** Is given the name of a pass and the IR after it. */
typedef void (*opsmith_pass_observer)(void *context, const char *pass,
                                      const char *ir);

/** Lowers the spec as far as `stage`, a name that `--emit` takes. Here and
 * below, a NULL `target` means "cpu". `observer` may be NULL. */
opsmith_status opsmith_emit(const opsmith_spec *spec, const char *target,
                            const char *stage, opsmith_pass_observer observer,
                            void *context, opsmith_text *result);

/** Says in a few lines which algorithm and tiles each step uses. */
opsmith_status opsmith_explain(const opsmith_spec *spec, const char *target,
                               opsmith_text *result);

/** Makes one file for all of `specs`, whose kernels then run without this
 * library. `stage` is "obj" for an object, "lib" for a shared library, or
 * "header" for the C header of either. These stages need a `target`, here and
 * in opsmith_emit. */
opsmith_status opsmith_emit_ahead_of_time(const opsmith_spec *const *specs,
                                          size_t count, const char *target,
                                          const char *stage,
                                          opsmith_pass_observer observer,
                                          void *context, opsmith_text *result);

/* Kernels */

/** Compiled code, and the inputs that were bound to it. */
typedef struct opsmith_kernel opsmith_kernel;

/** Compiles a spec, or finds it in the cache. The kernel keeps what it needs of
 * `spec`. */
opsmith_status opsmith_spec_compile(const opsmith_spec *spec,
                                    const char *target,
                                    opsmith_kernel **kernel);

typedef enum opsmith_compile_flag {
  /** Returns within milliseconds, with code from the quick tier unless the
   * optimised code is cached. That replaces it, from a background thread, once
   * the kernel proves hot. Both give the same bits. */
  OPSMITH_COMPILE_QUICK = 1,
  /** Calls may have other extents than the spec, except in a filter or a bias.
   * If they keep changing, the kernel moves to code with -1 by itself. Every
   * input is then required, even one that only lends its shape. */
  OPSMITH_COMPILE_ANY_SHAPE = 2,
  /** The quick tier's code and no other, as under OPSMITH_TIER=quick. A target
   * that has no quick tier gets LLVM's. */
  OPSMITH_COMPILE_QUICK_ONLY = 4
} opsmith_compile_flag;

/** opsmith_spec_compile with a sum of flags. Binding keeps them. */
opsmith_status opsmith_spec_compile_with(const opsmith_spec *spec,
                                         const char *target, uint32_t flags,
                                         opsmith_kernel **kernel);

/** opsmith_spec_parse, then opsmith_spec_compile. */
opsmith_status opsmith_compile(const char *json, const char *target,
                               opsmith_kernel **kernel);

/** Makes a kernel that owns a copy of each of `inputs` that is not NULL, and
 * shares the other bound inputs of `kernel`. Either may be freed first. */
opsmith_status opsmith_kernel_bind(const opsmith_kernel *kernel,
                                   const DLTensor *const *inputs,
                                   opsmith_kernel **result);

void opsmith_kernel_free(opsmith_kernel *kernel);

/** Borrowed: valid until the kernel is freed. */
const opsmith_spec *opsmith_kernel_spec(const opsmith_kernel *kernel);
const char *opsmith_kernel_target(const opsmith_kernel *kernel);

typedef enum opsmith_input_use {
  OPSMITH_INPUT_REQUIRED,
  /** May be NULL in a call, since it only lends a shape that is known. */
  OPSMITH_INPUT_OPTIONAL,
  /** Must be NULL in a call. */
  OPSMITH_INPUT_BOUND
} opsmith_input_use;

opsmith_input_use opsmith_kernel_input_use(const opsmith_kernel *kernel,
                                           size_t position);

/** The kernel's own copy of an input, or NULL if that is not bound. Borrowed
 * until the kernel is freed, and not to be written. Its data is NULL if the
 * input only lends its shape. */
const DLTensor *opsmith_kernel_bound_input(const opsmith_kernel *kernel,
                                           size_t position);

/** Writes to `shapes[i]`, which has room for its rank, the shape that output i
 * has in a call with these inputs. Needed only if the spec has a -1, or the
 * kernel takes any shape. */
opsmith_status opsmith_kernel_output_shapes(const opsmith_kernel *kernel,
                                            const DLTensor *const *inputs,
                                            int64_t *const *shapes);

/** Runs the kernel, and returns when the outputs are written. Arrays whose
 * strides differ from the spec's get the kernel for that layout from the cache.
 * A warm call in the spec's layout allocates nothing and waits for no lock. */
opsmith_status opsmith_kernel_call(const opsmith_kernel *kernel,
                                   const DLTensor *const *inputs,
                                   const DLTensor *const *outputs);

/* GPUs. A kernel for "cuda" or "sm_80" takes arrays on one CUDA device, or on
 * the host, which it copies to and fro. A `stream` is a CUstream or a
 * cudaStream_t of the device's primary context; the functions above use NULL.
 */

/** opsmith_kernel_call, but on a GPU's arrays it only puts the work on
 * `stream`, where a graph may capture it. The kernel must outlive that graph.
 * An index out of range is reported by opsmith_synchronize or by the kernel's
 * next call. */
opsmith_status opsmith_kernel_launch(const opsmith_kernel *kernel,
                                     const DLTensor *const *inputs,
                                     const DLTensor *const *outputs,
                                     void *stream);

/** opsmith_kernel_bind, for inputs that the work on `stream` writes. It waits
 * for that work. */
opsmith_status opsmith_kernel_bind_after(const opsmith_kernel *kernel,
                                         const DLTensor *const *inputs,
                                         void *stream, opsmith_kernel **result);

/** Waits for all work on the GPUs that kernels have used, if any, and reports
 * its errors. */
opsmith_status opsmith_synchronize(void);

/** opsmith_kernel_call for a target such as "sim:sm_80". `stats` has each
 * launch's counts of global sectors, bank conflicts and more. */
opsmith_status opsmith_kernel_simulate(const opsmith_kernel *kernel,
                                       const DLTensor *const *inputs,
                                       const DLTensor *const *outputs,
                                       opsmith_text *stats);

/* The process */

/** Returns once every kernel so far, hot or not, is optimised and on disk. */
opsmith_status opsmith_wait(void);

/** The same, but returns early if `goes_on` returns false. That is called many
 * times a second, on the caller's thread. */
opsmith_status opsmith_wait_while(bool (*goes_on)(void *context),
                                  void *context);

typedef struct opsmith_cache_info {
  int64_t hits, compiles, evictions;
  int64_t kernels, bytes; /**< Held now. */
  int64_t limit_bytes;
  int64_t disk_hits;      /**< Counted in neither `hits` nor `compiles`. */
  int64_t quick_compiles; /**< Counted in `compiles` too. */
  int64_t unoptimised;    /**< The kernels that opsmith_wait would compile. */
} opsmith_cache_info;

opsmith_status opsmith_get_cache_info(opsmith_cache_info *info);

typedef struct opsmith_disk_cache_info {
  const char *folder; /**< Empty if there is no cache on disk. */
  int64_t kernels, bytes, limit_bytes;
  int64_t records; /**< Of the tuner. They do not count toward the limit. */
} opsmith_disk_cache_info;

/** Fails, with the reason, if the folder is one that compiles cannot use. */
opsmith_status opsmith_get_disk_cache_info(opsmith_disk_cache_info *info);

/** Where new tuning records go. Empty if they cannot be stored. */
opsmith_status opsmith_get_records_folder(const char **folder);

/** Removes the kernels on disk and counts them. Every other file stays. */
opsmith_status opsmith_clear_disk_cache(int64_t *kernels);

/** Says whether later compiles in this process read and write kernels on disk,
 * as they do at first. Tuning records are read either way. */
void opsmith_use_disk_cache(bool use);

/** The threads that a large call from this thread would use. */
opsmith_status opsmith_get_thread_count(int32_t *count);

/* Tensors, for callers that have no array library */

/** Makes a zeroed, 64-byte aligned tensor with the dtype, shape and strides of
 * `info`. Its `deleter` frees it. */
opsmith_status opsmith_tensor_allocate(const opsmith_tensor_info *info,
                                       DLManagedTensor **tensor);

/** Copies between tensors of one dtype and shape that share no memory. */
opsmith_status opsmith_tensor_copy(const DLTensor *from, const DLTensor *to);

/* Checking and measuring. A spec given to these must have no -1. */

/** Fills the input at `position` with seeded values that suit its slot. */
opsmith_status opsmith_fill_random(const opsmith_spec *spec, size_t position,
                                   uint64_t seed, const DLTensor *tensor);

typedef struct opsmith_comparison {
  bool passed;
  /** The relative L2 error and its bound. Where the bound is 0, the bits must
   * be the same. */
  double error, bound;
  char summary[256]; /**< One line that starts with the output's name. */
} opsmith_comparison;

/** Compares `outputs` with what plain loops make of `inputs`, and fills one
 * comparison for each output. A mismatch is no failure of this function. */
opsmith_status opsmith_check(const opsmith_spec *spec,
                             const DLTensor *const *inputs,
                             const DLTensor *const *outputs,
                             opsmith_comparison *comparisons);

/** Repeats a call for about `seconds`, and gives its median time once warm. */
opsmith_status opsmith_kernel_time(const opsmith_kernel *kernel,
                                   const DLTensor *const *inputs,
                                   const DLTensor *const *outputs,
                                   double seconds, double *median);

typedef struct opsmith_work {
  double flops; /**< Of the direct method; 0 for an op that only moves data. */
  double bytes; /**< That must be read or written. */
} opsmith_work;

opsmith_status opsmith_count_work(const opsmith_spec *spec, opsmith_work *work);

/** This machine's limits for one spec, on all threads. */
typedef struct opsmith_floor {
  double peak_flops_per_second; /**< Of multiply-adds; 0 if there are none. */
  double copy_seconds;          /**< Of a copy that moves the same bytes. */
  double seconds; /**< The larger of the copy and the FLOPs at the peak. */
} opsmith_floor;

/** Takes some tens of milliseconds, and wants an idle machine. */
opsmith_status opsmith_measure_floor(const opsmith_spec *spec,
                                     const char *target, opsmith_floor *floor);

/* Tuning */

typedef struct opsmith_tune_progress {
  double seconds;                        /**< Spent so far. */
  int64_t timed;                         /**< Schedules. */
  double untuned_seconds, tuned_seconds; /**< Of a call, roughly. */
} opsmith_tune_progress;

typedef struct opsmith_tune_options {
  double seconds; /**< To search for. */
  /** If the spec has a -1: the same with the extents to time. Else NULL. */
  const opsmith_spec *example;
  /** May be NULL. Is called between timings, on the caller's thread. If it
   * returns false, the search ends as if its time were up. */
  bool (*observer)(void *context, const opsmith_tune_progress *progress);
  void *context;
} opsmith_tune_options;

/** Searches for the fastest schedule, and stores it for later compiles. `json`
 * is a report with the fields that docs/tuning.md lists. */
opsmith_status opsmith_tune(const opsmith_spec *spec, const char *target,
                            const opsmith_tune_options *options,
                            opsmith_text *json);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
// NOLINTEND(readability-identifier-naming)
