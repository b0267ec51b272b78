include "codegen/form/KernelPass.td"

// Replaces one kind of form by the code of a thread.
class LoweringPass<string argument> : KernelPass<argument> {
  let dependentDialects = ["::mlir::NVVM::NVVMDialect"];
}

def Pack : KernelPass<"ops-gpu-pack"> {
  let summary = "Copies weights into the tiles that a product fetches";
  let description = [{
    The copy is a step of its own, which a caller runs once, on binding. Each
    tile is contiguous and filled up with zeros, so fetching it needs no checks.
  }];
}

def Tile : KernelPass<"ops-gpu-tile"> {
  let summary = "Cuts each form into the boxes that blocks of threads compute";
  let description = [{
    No box is partial: checks cut off the points too many. A summed axis becomes
    a loop, and an axis within one iteration that has its extent as `block`.
    The loops leave out the iterations in which the block has no term.

        ["m", "k"] = [100, 64]    task = {m = 32}, block = {k = 16}

    becomes 4 tasks of

        ["m", "k", "k.2"] = [32, 4, 16]    block = {k.2 = 16}
  }];
}

def LowerProducts : LoweringPass<"ops-gpu-lower-products"> {
  let summary = "Computes the sums whose schedule asks for tensor cores";
  let description = [{
    The box is a matrix product: its columns are the parallel axes that `rhs`
    uses, and its rows the others. While the warps multiply the tiles of one
    iteration, those of the next ones arrive in shared memory.
  }];
}

def LowerSums : LoweringPass<"ops-gpu-lower-sums"> {
  let summary = "Gives each thread a register tile of any other sum";
  let description = [{
    Threads that lie along a summed axis add their parts in a fixed tree.
  }];
}

def LowerMoves : LoweringPass<"ops-gpu-lower-moves"> {
  let summary = "Gives each thread a register tile of a move";
  let description = [{
    A move may pass through shared memory, so that the threads can store in
    another order than they load.
  }];
}

def LowerIndexed : LoweringPass<"ops-gpu-lower-indexed"> {
  let summary = "Gives each block a slab of the output of an indexed move";
  let description = [{
    A scatter finds the last source of each position by an atomic maximum in
    shared memory, and then gathers. A step before it notes which slabs each
    chunk of indices reaches, so that a block reads only the chunks that matter.
  }];
}

def MakeFunctions : Pass<"ops-gpu-make-functions", "::mlir::ModuleOp"> {
  let summary = "Replaces the kernel by `shapes` and a GPU function for each step";
  let description = [{
    runtime/abi/GpuKernel.h describes the result.
  }];
  let dependentDialects = ["::mlir::NVVM::NVVMDialect"];
}

def NarrowIndices : KernelPass<"ops-gpu-narrow-indices"> {
  let summary = "Computes indices in 32 bits in functions marked `ops.narrow`";
  let description = [{
    A GPU needs two registers and two instructions for 64 bits.
  }];
}
