#pragma once

#include "codegen/form/Form.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace opsmith::codegen::gpu {

using Values = llvm::SmallVector<mlir::Value>;

/// The widest load or store of one thread.
inline constexpr int64_t vectorBytes = 16;

/// The address spaces of PTX.
enum Space : unsigned { Global = 1, Shared = 3 };

/// Builds the code that every thread of a block runs. The builder must be in
/// the body of a step.
class ThreadBlock {
public:
  /// Rounds `wantedThreads` up to whole warps.
  ThreadBlock(IndexBuilder &builder, int64_t wantedThreads);

  /// Takes `value` as unsigned, so a negative one is never below.
  mlir::Value isBelow(Index value, Index limit);
  mlir::Value both(mlir::Value lhs, mlir::Value rhs);
  /// Whether the thread is one of the first `count`.
  mlir::Value isAmongFirst(int64_t count);
  void when(mlir::Value condition, llvm::function_ref<void()> build);
  /// What `build` returns if the condition holds, and else `otherwise`.
  Values choose(mlir::Value condition, llvm::function_ref<Values()> build,
                mlir::ValueRange otherwise);
  /// `build` gets the counter and the carried values, and returns the next.
  Values loop(Index begin, Index end, int64_t stride, mlir::ValueRange carried,
              llvm::function_ref<Values(Index, Values)> build);
  /// Deals the numbers in [begin, end) out to the threads.
  void share(Index begin, Index end, llvm::function_ref<void(Index)> build);

  /// Arithmetic that `Index` lacks, placed outside loops as its own is.
  template <typename Op>
  Index apply(Index lhs, Index rhs) {
    mlir::Value left = builder.value(lhs), right = builder.value(rhs);
    mlir::OpBuilder::InsertionGuard guard(builder);
    builder.hoistAbove({left, right});
    return builder.index(builder.createOrFold<Op>(left, right));
  }
  mlir::Value toInteger(Index index, mlir::Type type);
  Index toIndex(mlir::Value integer);

  mlir::Value globalAddress(mlir::Value buffer, Index element);
  mlir::Value sharedAddress(Index byte);
  /// Makes the block's shared memory at least this large.
  void reserveShared(int64_t bytes);
  /// A vector must be aligned to its size, or to `vectorBytes`. A step never
  /// writes global memory that it reads.
  mlir::Value load(mlir::Type type, mlir::Value address);
  void store(mlir::Value value, mlir::Value address);
  void atomicMax(mlir::Value integer, mlir::Value address);
  void barrier();

  /// Starts to copy to shared memory, or to write zeros if not `isPresent`.
  void startCopy(mlir::Value to, mlir::Value from, int64_t bytes,
                 mlir::Value isPresent);
  /// Makes a group of the copies that have no group yet.
  void commitCopies();
  /// Waits until only the newest `pending` groups may be under way.
  void awaitCopies(int pending);

  mlir::Value makeVector(mlir::ValueRange elements);
  Values elementsOf(mlir::Value vector);

  IndexBuilder &builder;
  const int64_t threads;
  Index thread;
  const mlir::Value always, never;

private:
  mlir::Value advance(mlir::Value buffer, Space space, Index elements);

  ops::TasksOp step;
  ops::ScratchOp shared;
};

} // namespace opsmith::codegen::gpu
