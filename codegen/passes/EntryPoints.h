// What the entry points of CPU and GPU kernels have in common.
#pragma once

#include "codegen/form/Form.h"

#include "mlir/IR/IRMapping.h"

namespace opsmith::codegen {

/// What the entry points need to know of the kernel that they replace.
struct Kernel {
  explicit Kernel(mlir::func::FuncOp function);
  /// Which word of `args` holds a buffer's address.
  int64_t wordOf(mlir::Operation *memory) const;
  int64_t firstExtent() const { return buffers + int64_t(memories.size()); }

  mlir::func::FuncOp function;
  int64_t buffers = 0;
  /// The packs, then the temporaries.
  llvm::SmallVector<mlir::Operation *> memories;
  llvm::SmallVector<ops::TasksOp> packSteps, steps;
};

/// A function of 64-bit words under construction. It computes a value of the
/// kernel again when it is first asked for it.
class Entry {
public:
  /// The words of `args` are the arguments from `firstWord` on, if that is
  /// given. Else they are at the address in the first argument.
  Entry(const Kernel &kernel, llvm::StringRef name, int arguments,
        int64_t firstExtent, std::optional<int> firstWord = {});

  mlir::Value argument(int number) { return function.getArgument(number); }
  Index indexArgument(int number) { return toIndex(argument(number)); }
  Index index(mlir::Value original) { return builder.index(import(original)); }
  mlir::Value import(mlir::Value original);
  mlir::Value words(mlir::Value address);
  void store(Index value, mlir::Value words, int64_t position);
  void runSteps(llvm::ArrayRef<ops::TasksOp> steps);
  void finish(Index status);

  const Kernel &kernel;
  mlir::func::FuncOp function;
  IndexBuilder builder;
  int64_t scratchBytes = 0;

private:
  mlir::Value word(int64_t position);
  Index toIndex(mlir::Value word);
  mlir::Value toWord(Index index);
  void placeScratch(mlir::Block &task);

  int64_t firstExtent;
  std::optional<int> firstWord;
  /// At the start of the scratch memory, if a task can fail.
  int64_t statusBytes = 0;
  mlir::IRMapping imported;
};

/// Adds the function `shapes` beside the kernel.
void buildShapes(const Kernel &kernel);

ops::KernelAttr describeKernel(const Kernel &kernel, int64_t scratchBytes);

} // namespace opsmith::codegen
