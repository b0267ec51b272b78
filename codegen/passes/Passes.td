include "codegen/form/KernelPass.td"

def AlignPhases : KernelPass<"ops-align-phases"> {
  let summary = "Moves the phases that the schedule names onto the output's grid";
  let description = [{
    Phases that share a window need one position more than the output has. With
    one tap more, which checks skip, they need none:

        out[2 * q + r - 1] += in[q - j]     * filter[r + 2 * j]      q < 9, j < 2
        out[2 * q + r]     += in[q - j + 1] * filter[r + 2 * j - 1]  q < 8, j < 3
  }];
}

def SplitSums : KernelPass<"ops-split-sums"> {
  let summary = "Cuts a sum that is spread over tasks or lanes into two forms";
  let description = [{
    The first writes partial sums to a temporary, and the second adds them in a
    fixed order. So results never depend on the number of threads.
  }];
}

def Legalize : KernelPass<"ops-legalize"> {
  let summary = "Rewrites what the target lacks in terms of what it has";
  let description = [{
    Activations, fused multiply-add, 16-bit floats, masks and streamed stores.
    LLVM would otherwise scalarise them or call a library.
  }];
}

def MakeEntryPoints : Pass<"ops-make-entry-points", "::mlir::ModuleOp"> {
  let summary = "Replaces the kernel by the functions `shapes`, `pack` and `run`";
  let description = [{
    What a caller must know to use them becomes the attribute `ops.kernel`.
  }];
}
