#ifndef OPSMITH_ATTRS_TD
#define OPSMITH_ATTRS_TD

include "dialect/Dialect.td"
include "dialect/Enums.td"
include "mlir/IR/AttrTypeBase.td"

class Ops_Attr<string name, string attrMnemonic> : AttrDef<Ops_Dialect, name> {
  let mnemonic = attrMnemonic;
  let assemblyFormat = "`<` struct(params) `>`";
}

defvar AxisSizes = OptionalParameter<"::mlir::DictionaryAttr">;
defvar Names = OptionalParameter<"::mlir::ArrayAttr">;
defvar Flag = DefaultValuedParameter<"bool", "false">;
class Number<string absent> : DefaultValuedParameter<"int64_t", absent>;
class Choice<string type, string absent>
    : DefaultValuedParameter<"::opsmith::ops::" # type,
                             "::opsmith::ops::" # type # "::" # absent>;

def Ops_ScheduleAttr : Ops_Attr<"Schedule", "schedule"> {
  let summary = "Every choice in how a CPU computes one form";
  let description = [{
    Axes go by the names that the form gives them. Operands are `lhs`, `rhs`
    and `out`.

    | Field | Meaning | If absent |
    |---|---|---|
    | `width` | Lanes in a vector | |
    | `order` | Loops, from the outermost | The form's order |
    | `task` | Extent of an axis in one task | All of it |
    | `block` | Extent of an axis in one cache block | All of the task |
    | `registers` | Extent of an axis in one register tile | 1 |
    | `lanes` | A sum's axes along the lanes, from the slowest | None |
    | `aligned` | Phase axes that move onto the output's grid | None |
    | `toom_cook` | Positions, or taps, that one transform covers | Plain sums |
    | `staged` | Operands copied through a tile in cache | In place |
    | `packed` | Whether `rhs` is laid out beforehand, whole | In place |
    | `pairs` | Whether the last axis in `order` feeds a bfloat16 dot product | No |
    | `split_borders` | Whether tiles that touch no edge get a body of their own | No |
    | `stream` | Whether stores pass the cache by | No |
    | `prefetch` | Whether a tile fetches ahead what later tiles read | No |
    | `matching` | Whether an indexed move tries to `compare`, or must `copy` | The cost model's |
    | `strip_vectors` | Vectors of channels that Toom-Cook transforms together | 4 |
    | `strip_bytes` | Bytes of the tiles that it transforms together | 20 KiB |
    | `batch_bytes` | Bytes of the tiles that it stages together | 1 MiB |
    | `nanoseconds` | The cost model's guess at the time of one task | 0 |
  }];
  let parameters = (ins "int64_t":$width, Names:$order, AxisSizes:$task,
    AxisSizes:$block, AxisSizes:$registers, Names:$lanes, Names:$aligned,
    AxisSizes:$toom_cook, Names:$staged, Flag:$packed, Flag:$pairs,
    Flag:$split_borders, Flag:$stream, Flag:$prefetch,
    Choice<"Matching", "Unchosen">:$matching,
    Number<"::opsmith::ops::Strips().vectors">:$strip_vectors,
    Number<"::opsmith::ops::Strips().bytes">:$strip_bytes,
    Number<"::opsmith::ops::Strips().batchBytes">:$batch_bytes,
    Number<"0">:$nanoseconds);
  let genVerifyDecl = 1;
}

def Ops_GpuScheduleAttr : Ops_Attr<"GpuSchedule", "gpu_schedule"> {
  let summary = "Every choice in how a GPU computes one form";
  let description = [{
    | Field | Meaning | If absent |
    |---|---|---|
    | `width` | The most elements in one access to global memory | |
    | `order` | Blocks, threads and iterations count along the last axis first | The form's order |
    | `task` | Extent of an axis in one block of threads | All of it |
    | `block` | What the threads cover at once, or one iteration of a sum | All of the task; 1 |
    | `registers` | Extent of an axis in one thread, or on tensor cores one warp | 1 |
    | `aligned` | Phase axes that move onto the output's grid | None |
    | `tensor_cores` | Whether tensor cores compute the product | No |
    | `stages` | Iterations of that product that are in shared memory at once | 2 |
    | `packed` | Whether its `rhs` is laid out beforehand, whole | In place |
    | `through_shared` | Whether a move passes through shared memory | No |
  }];
  let parameters = (ins "int64_t":$width, Names:$order, AxisSizes:$task,
    AxisSizes:$block, AxisSizes:$registers, Names:$aligned, Flag:$tensor_cores,
    Number<"2">:$stages, Flag:$packed, Flag:$through_shared);
  let genVerifyDecl = 1;
}

def Ops_OptionsAttr : Ops_Attr<"Options", "options"> {
  let summary = "What the caller asks of the passes";
  let description = [{
    It is the attribute `ops.options` of the kernel's function. `unaligned` means
    that a GPU's tensors may lie anywhere. A negative `workspace_bytes` sets no
    limit. `schedules` has one for each form, until the forms take them.
  }];
  let parameters = (ins Choice<"Math", "Default">:$math, Flag:$unaligned,
    Number<"-1">:$workspace_bytes,
    OptionalParameter<"::mlir::ArrayAttr">:$schedules);
}

def Ops_IndexedAttr : Ops_Attr<"Indexed", "indexed"> {
  let summary = "Which side of a move an index tensor addresses";
  let description = [{
    The rest describes the pooling that probably made the indices.
  }];
  let parameters = (ins "bool":$scatters, "::mlir::DenseI64ArrayAttr":$window,
    "::mlir::DenseI64ArrayAttr":$strides, "::mlir::DenseI64ArrayAttr":$pads);
}

def Ops_TargetAttr : Ops_Attr<"Target", "target"> {
  let summary = "What the passes know of the machine";
  let description = [{
    It is the attribute `ops.target` of the kernel's function. `masks` means
    that loads and stores of every element size take a mask, and `half` that
    float16 converts in hardware. `machine` names the description by which the
    cost model prices its work, and `prefetch_level` is the cache that software
    prefetches should fill.
  }];
  let parameters = (ins "int64_t":$vector_bytes, "int64_t":$registers,
    "int64_t":$l1_bytes, "int64_t":$l2_bytes, "int64_t":$l3_bytes,
    "int64_t":$cores, Flag:$fma, Flag:$masks, Flag:$half, Flag:$bf16_dot,
    Flag:$gpu, StringRefParameter<"", [{""}]>:$machine,
    Number<"1">:$prefetch_level);
}

def Ops_PackAttr : Ops_Attr<"Pack", "pack"> {
  let summary = "One packed input of a kernel";
  let parameters = (ins "int64_t":$source, "int64_t":$bytes, "int64_t":$tasks,
                        "int64_t":$nanoseconds);
}

def Ops_KernelAttr : Ops_Attr<"Kernel", "kernel"> {
  let summary = "What a caller must know of a kernel's entry points";
  let description = [{
    It is the attribute `ops.kernel` of the module. runtime/abi/KernelImage.h
    explains the fields.
  }];
  let parameters = (ins "int64_t":$buffers, "int64_t":$results,
    "int64_t":$temporaries, "int64_t":$scratch_bytes,
    "::mlir::ArrayAttr":$packs, "::mlir::DenseI64ArrayAttr":$step_nanoseconds);
}

#endif
