include "codegen/form/KernelPass.td"

def GuardFilterGradients : KernelPass<"ops-guard-filter-gradients"> {
  let summary = "Gives a filter gradient that uses Toom-Cook a direct twin";
  let description = [{
    Steps before the two measure both inputs, and open the gate of one:

        tasks { statistics of each channel }
        tasks { %safe = ...; %unsafe = 1 - %safe }
        ops.reduce fma gate %safe   ... schedule<toom_cook = ...>
        ops.reduce fma gate %unsafe ...
  }];
}

def SplitStreams : KernelPass<"ops-split-streams"> {
  let summary = "Lets a move with open extents stream only when it is large";
  let description = [{
    It becomes two moves, with and without `stream`. In any call one of them is
    empty: the streaming one, unless the tensors outgrow the last-level cache.
  }];
}

def SplitRegisters : KernelPass<"ops-split-registers"> {
  let summary = "Splits each axis into a loop and a register tile";
  let description = [{
    An axis of extent 19 with 8 in registers becomes axes of 3 and 8, and checks
    cut off the 5 points too many. Afterwards no tile is partial.
  }];
}

def Pack : KernelPass<"ops-pack"> {
  let summary = "Copies weights into the order in which the sum reads them";
  let description = [{
    The copy is a step of its own, which a caller can run once, on binding.
  }];
}

def Tile : KernelPass<"ops-tile"> {
  let summary = "Cuts each form into tasks, and those into cache blocks";
}

def ExpandIndexed : KernelPass<"ops-expand-indexed"> {
  let summary = "Does an indexed move by comparing, where the indices allow";
  let description = [{
    Indices from a pooling lie in their own windows. So for each plane, a
    `reduce pick` compares them with the positions of those windows. If fewer
    match than there are, a loop of single checked copies does the plane again.
  }];
}

def ToomCook : KernelPass<"ops-toom-cook"> {
  let summary = "Trades multiplications for additions along sliding windows";
  let description = [{
    `m` positions and `r` taps take `m + r - 1` products instead of `m * r`,
    once each operand is transformed by a small constant matrix. The pass builds
    the tasks of such a form: transforms of the inputs, a batch of matrix
    products, and the transform of the result. Before those, a guard looks at
    each block of a convolution. If rounding could spoil a result there, the
    block is summed directly instead.
  }];
}

def Stage : KernelPass<"ops-stage"> {
  let summary = "Copies the staged operands of a block through scratch memory";
  let description = [{
    The copy has the lane axes innermost, zeros for padding and no stride that
    collides in the cache. A sum that is cut into blocks adds them up in the
    copy of its output.
  }];
}

def InterleaveSteps : KernelPass<"ops-interleave-steps"> {
  let summary = "Makes one step of those that do not wait for each other";
  let description = [{
    Their tasks alternate, in proportion to their counts. So cores wait at fewer
    ends of steps, and what two gradients both read comes from memory once.

        tasks a0 a1 a2 a3; tasks b0 b1   ->   tasks b0 a0 a1 b1 a2 a3
  }];
}

def FuseSteps : KernelPass<"ops-fuse-steps"> {
  let summary = "Makes one task of all the steps of an `ops.instance`";
  let description = [{
    Their tasks become loops, and their temporaries scratch memory. So what one
    step leaves for the next stays in the cache of the core that made it.
  }];
}

def MakeLoops : KernelPass<"ops-make-loops"> {
  let summary = "Turns the parallel axes outside the register tile into loops";
}

def SplitBorders : KernelPass<"ops-split-borders"> {
  let summary = "Gives register tiles that touch no edge a body without checks";
  let description = [{
        scf.if %inside { ops.move <no checks> } else { ops.move <checks> }

    Where only the last iteration of a loop can fail them, its checks
    become constant, so its tile is just smaller.
  }];
}

def Vectorize : KernelPass<"ops-vectorize"> {
  let summary = "Turns register tiles into vector loads, shuffles and arithmetic";
  let description = [{
    Elements that are neighbours in memory are loaded and stored together, and
    shuffles bring them to the lanes where they are needed. Checks become masks,
    or the limits of the loops over summed axes.
  }];
}

def SpreadPrefetches : KernelPass<"ops-spread-prefetches"> {
  let summary = "Moves a tile's prefetches into the loops of its sum";
  let description = [{
    Many at once stall the core until the first lines have arrived. A few after
    every few iterations cost nothing.

        for p < 64 { prefetch p }         for i < 8 {
        for k < 32 { sums += ... }   ->     for p in [8i, 8i + 8) { prefetch p }
                                            for k in [4i, 4i + 4) { sums += ... } }
  }];
}

def CarryAddresses : KernelPass<"ops-carry-addresses"> {
  let summary = "Lets innermost loops step their addresses on by one addition";
  let description = [{
        for k { load [64 * k + start] }
        ->  for k iter_args(at = start) { load [at]; yield at + 64 }
  }];
}

def VerifyLowIr : Pass<"verify-low-ir", "::mlir::ModuleOp"> {
  let summary = "Fails on any op or type that an emitter need not know";
}
