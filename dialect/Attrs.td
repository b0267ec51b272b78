#ifndef OPSMITH_ATTRS_TD
#define OPSMITH_ATTRS_TD

include "dialect/Dialect.td"
include "mlir/IR/AttrTypeBase.td"

class Ops_Attr<string name, string attrMnemonic> : AttrDef<Ops_Dialect, name> {
  let mnemonic = attrMnemonic;
  let assemblyFormat = "`<` struct(params) `>`";
}

defvar AxisSizes = OptionalParameter<"::mlir::DictionaryAttr">;
defvar Names = OptionalParameter<"::mlir::ArrayAttr">;
defvar Flag = DefaultValuedParameter<"bool", "false">;

def Ops_ScheduleAttr : Ops_Attr<"Schedule", "schedule"> {
  let summary = "Every choice in how one form is computed";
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
    | `nanoseconds` | The cost model's guess at the time of one task | 0 |
  }];
  let parameters = (ins "int64_t":$width, Names:$order, AxisSizes:$task,
    AxisSizes:$block, AxisSizes:$registers, Names:$lanes, Names:$aligned,
    AxisSizes:$toom_cook, Names:$staged, Flag:$packed, Flag:$pairs,
    Flag:$split_borders, Flag:$stream, Flag:$prefetch,
    DefaultValuedParameter<"int64_t", "0">:$nanoseconds);
  let genVerifyDecl = 1;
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
    float16 converts in hardware.
  }];
  let parameters = (ins "int64_t":$vector_bytes, "int64_t":$registers,
    "int64_t":$l1_bytes, "int64_t":$l2_bytes, "int64_t":$l3_bytes,
    "int64_t":$cores, Flag:$fma, Flag:$masks, Flag:$half, Flag:$bf16_dot,
    Flag:$gpu);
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
