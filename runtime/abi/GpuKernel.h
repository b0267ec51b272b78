// How a GPU kernel extends the interface of KernelImage.h.
//
// `args`, `plan` and `shapes` are as on a CPU, and `shapes` runs on the host. A
// task is one block of threads. In place of `pack` and `run`, each pack and
// each step is a GPU function of its own, launched on a grid of one dimension.
//
// The code generator hands over one module in the `llvm` and `nvvm` dialects,
// with the attribute `ops.kernel` (its scratch bytes and times are not used):
//
//   llvm.mlir.global external @shared() {addr_space = 3, alignment = 128}
//       : !llvm.array<0 x i8>
//   llvm.func @shapes(%extents: i64, %plan: i64) -> i64
//   llvm.func @pack0(...), @pack1(...), ..., @step0(...), @step1(...), ...
//
// Each of the last has these attributes and parameters:
//
//   nvvm.kernel
//   nvvm.reqntid = array<i32: THREADS>    A multiple of 32.
//   ops.shared_bytes = BYTES : i64        The size of @shared. 0 if absent.
//
//   %first: i64   The block's task is %first + ctaid.x, counted from 0 in each
//                 function. It is not 0 if a launch is cut at the grid limit.
//   %flag: i64    A global address. Storing the i32 1 there reports an index
//                 out of range. Later steps still run, and must stay in bounds.
//   %word0, ...   The words of `args`, one parameter each. The last ones may
//                 be left out, and a pack must leave out the open extents.
//
// An address may be declared `!llvm.ptr<1>` instead of i64. Packs, temporaries
// and shared memory start out holding anything.
//
// The kernel's image is a host object. Beside `shapes` it holds `geometry`, the
// threads and shared bytes of each function, and either the text `ptx` or the
// functions compiled for the simulator.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace opsmith {

inline constexpr int64_t warpThreads = 32;

/// The addresses of the caller's tensors are multiples of this, unless the
/// kernel's function had the attribute `ops.unaligned`. Then they are multiples
/// of the size of an element.
inline constexpr int64_t gpuTensorAlignment = 16;

/// The parameters that come before the words of `args`.
enum GpuParameter : uint8_t { FirstBlock, FlagAddress, FirstArgsWord };

/// One pack or step.
struct GpuFunction {
  std::string name;
  int64_t threads = 0;     ///< In a block.
  int64_t sharedBytes = 0; ///< For each block.
  /// Runs one thread, if the kernel was compiled for the simulator.
  void (*simulated)(const int64_t *parameters) = nullptr;
};

struct GpuProgram {
  std::vector<GpuFunction> functions; ///< The packs, then the steps.
  const char *ptx = nullptr;          ///< Null if it is for the simulator.
};

inline std::string gpuPackName(size_t pack) {
  return "pack" + std::to_string(pack);
}

inline std::string gpuStepName(size_t step) {
  return "step" + std::to_string(step);
}

inline std::vector<std::string> gpuFunctionNames(size_t packs, size_t steps) {
  std::vector<std::string> names(packs + steps);
  for (size_t i = 0; i < names.size(); ++i)
    names[i] = i < packs ? gpuPackName(i) : gpuStepName(i - packs);
  return names;
}

} // namespace opsmith
