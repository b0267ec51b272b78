#ifndef OPSMITH_KERNEL_OPS_TD
#define OPSMITH_KERNEL_OPS_TD

include "dialect/FormOps.td"
include "mlir/Interfaces/LoopLikeInterface.td"

// The memory and the tasks of a kernel, and the few machine operations that
// upstream's dialects lack.

class Ops_MemoryOp<string mnemonic, list<Trait> traits = []>
    : Ops_Op<mnemonic, traits> {
  let results = (outs Ops_Buffer:$result);
}

def Ops_BufferOp : Ops_MemoryOp<"buffer", [Pure]> {
  let summary = "The caller's buffer at `position`";
  let description = [{
    Only `weights` may be packed. If they are `constant`, that is free.
  }];
  let arguments = (ins I64Attr:$position, UnitAttr:$weights, UnitAttr:$constant);
  let assemblyFormat = "$position attr-dict `:` type($result)";
}

def Ops_PackedOp : Ops_MemoryOp<"packed"> {
  let summary = "Room for a copy of buffer `source`, made when it is bound";
  let arguments = (ins I64Attr:$source, I64Attr:$elements);
  let assemblyFormat = "$elements `from` $source attr-dict `:` type($result)";
}

def Ops_TemporaryOp : Ops_MemoryOp<"temporary"> {
  let summary = "Room that the steps of one call share";
  let arguments = (ins Index:$elements);
  let assemblyFormat = "$elements attr-dict `:` type($result)";
}

def Ops_ScratchOp : Ops_MemoryOp<"scratch"> {
  let summary = "Room that belongs to one task";
  let arguments = (ins I64Attr:$elements);
  let assemblyFormat = "$elements attr-dict `:` type($result)";
}

def Ops_TableOp : Ops_MemoryOp<"table", [Pure]> {
  let summary = "Constants, which become part of the code that reads them";
  let arguments = (ins DenseF64ArrayAttr:$values);
  let assemblyFormat = "$values attr-dict `:` type($result)";
}

def Ops_IotaOp : Ops_MemoryOp<"iota", [Pure]> {
  let summary = "A buffer whose elements are their own positions";
  let assemblyFormat = "attr-dict `:` type($result)";
}

def Ops_FailOp : Ops_Op<"fail"> {
  let summary = "Makes the call report an index out of range, once it ends";
  let assemblyFormat = "attr-dict";
}

def Ops_TasksOp : Ops_Op<"tasks", [SingleBlock, NoTerminator,
    RecursiveMemoryEffects, DeclareOpInterfaceMethods<LoopLikeOpInterface>]> {
  let summary = "One step: `count` tasks that may run in any order, or at once";
  let description = [{
    A step that `fills` a pack runs when that is made, and not with the others.
  }];
  let arguments = (ins Index:$count, I64Attr:$nanoseconds,
                       Optional<Ops_Buffer>:$fills);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    $count `nanoseconds` $nanoseconds (`fills` $fills^ `:` type($fills))?
    $region attr-dict
  }];
  let hasVerifier = 1;
}

def Ops_InstanceOp : Ops_Op<"instance"> {
  let summary = "Says that the steps after it run once for each of `count` images";
  let description = [{
    The result is the image's number. Each has temporaries of its own.
  }];
  let arguments = (ins I64Attr:$count);
  let results = (outs Index:$result);
  let assemblyFormat = "$count attr-dict";
}

def Ops_PointerOp : Ops_MemoryOp<"pointer", [Pure]> {
  let summary = "The buffer at an address";
  let arguments = (ins I64:$address);
  let assemblyFormat = "$address attr-dict `:` type($result)";
}

def Ops_FenceOp : Ops_Op<"fence"> {
  let summary = "Makes streamed stores visible to other threads";
  let assemblyFormat = "attr-dict";
}

def Ops_PairDotOp : Ops_Op<"pair_dot", [Pure, AllTypesMatch<["lhs", "rhs"]>,
                                        AllTypesMatch<["sum", "result"]>]> {
  let summary = "Adds the products of two pairs of bfloat16 to each lane";
  let arguments = (ins FixedVectorOfNonZeroRankOf<[I16]>:$lhs,
                       FixedVectorOfNonZeroRankOf<[I16]>:$rhs,
                       FixedVectorOfNonZeroRankOf<[F32]>:$sum);
  let results = (outs FixedVectorOfNonZeroRankOf<[F32]>:$result);
  let assemblyFormat = "operands attr-dict `:` type($lhs) `,` type($sum)";
}

#endif
