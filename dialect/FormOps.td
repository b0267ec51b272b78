#ifndef OPSMITH_FORM_OPS_TD
#define OPSMITH_FORM_OPS_TD

include "dialect/Attrs.td"
include "dialect/Enums.td"
include "mlir/IR/BuiltinAttributeInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Ops_AccessType : TypeDef<Ops_Dialect, "Access"> {
  let mnemonic = "access";
  let summary = "a map from the points of a form to elements of a buffer";
}

// 16-bit floats are kept in buffers of i16.
def Ops_Buffer : MemRefRankOf<[AnySignlessInteger, F32, F64], [1]>;

def Ops_AccessOp : Ops_Op<"access", [Pure, AttrSizedOperandSegments]> {
  let summary = "Says which element each point of a form reads or writes";
  let description = [{
    Each result of `map`, plus its entry of `offsets`, is an index that belongs
    in `[0, size)`. The element is at `base` plus the sum of each index times
    its stride. `checks` says where an index can leave its range: 1 below, 2
    above, 3 both. A point that leaves it has no element.
  }];
  let arguments = (ins Ops_Buffer:$buffer, Index:$base, TypeAttr:$element,
    AffineMapAttr:$map, Variadic<Index>:$offsets, Variadic<Index>:$sizes,
    Variadic<Index>:$strides, DenseI64ArrayAttr:$static_offsets,
    DenseI64ArrayAttr:$static_sizes, DenseI64ArrayAttr:$static_strides,
    DenseI8ArrayAttr:$checks);
  let results = (outs Ops_AccessType:$result);
  let assemblyFormat = [{
    $element `in` $buffer `[` $base `]` $map
    `offsets` custom<DynamicIndexList>($offsets, $static_offsets)
    `sizes` custom<DynamicIndexList>($sizes, $static_sizes)
    `strides` custom<DynamicIndexList>($strides, $static_strides)
    `checks` $checks attr-dict `:` type($buffer)
  }];
  let hasVerifier = 1;
}

// A form visits every point of the box of `extents`. Each result goes through
// the `epilogue` to all the `outs` that have an element for it.
class Ops_FormOp<string mnemonic, dag own, string head, string tail = "">
    : Ops_Op<mnemonic, [AttrSizedOperandSegments]> {
  let arguments = !con((ins StrArrayAttr:$axes, Variadic<Index>:$extents,
    DenseI64ArrayAttr:$static_extents, Variadic<Ops_AccessType>:$ins,
    Variadic<Ops_AccessType>:$outs, OptionalAttr<Ops_ScheduleAttr>:$schedule,
    OptionalAttr<Ops_GpuScheduleAttr>:$gpu_schedule),
    own);
  let regions = (region MaxSizedRegion<1>:$epilogue);
  let assemblyFormat = head # [{
    $axes `=` custom<DynamicIndexList>($extents, $static_extents)
    `ins` `(` $ins `)` `outs` `(` $outs `)`
    (`schedule` `` $schedule^)? (`gpu_schedule` `` $gpu_schedule^)?
    (`epilogue` $epilogue^)?
  }] # tail # " attr-dict";
  let hasVerifier = 1;
}

def Ops_ReduceOp : Ops_FormOp<"reduce",
    (ins Ops_Combiner:$combiner, StrArrayAttr:$summed,
         Optional<Ops_AccessType>:$init, Optional<Ops_Buffer>:$tally,
         Variadic<Ops_AccessType>:$ahead, Optional<Ops_Buffer>:$gate,
         UnitAttr:$finds_filter),
    [{$combiner (`finds_filter` $finds_filter^)? (`onto` $init^)?
      (`tally` $tally^ `:` type($tally))?
      (`ahead` `(` $ahead^ `)`)? (`gate` $gate^ `:` type($gate))?
      `over` $summed `of`}], "(`term` $term^)?"> {
  let summary = "Combines the terms along the `summed` axes";
  let description = [{
    A term of `fma` is the product of the two `ins`, and `add`, `max` and `mean`
    have one input. `pick` gives the last value of its first input where the
    other two are equal, or zero, and counts such terms in the lanes of `tally`.

    A term without an element is left out. The first input may be read as
    zero there instead. The second may not, since zero times infinity would
    spoil a finite sum. The elements of `ahead` are only prefetched.

    ```mlir
    ops.reduce fma over ["k"] of ["m", "n", "k"] = [8, 64, 32]
        ins(%a, %b) outs(%c)
    ```

    `finds_filter` marks the gradient of a convolution's filter: the taps of the
    first input's windows are in the output, and their positions are summed.

    An `add` or `max` may have a `term` region. It takes an element of each of
    any number of inputs, and yields a separate term for each output.

    A reduce with a `gate` does nothing in a call where an earlier step has left
    zero in that buffer's first element.
  }];
  let regions = (region MaxSizedRegion<1>:$epilogue, MaxSizedRegion<1>:$term);
}

def Ops_MoveOp : Ops_FormOp<"move",
    (ins OptionalAttr<TypedAttrInterface>:$fill,
         OptionalAttr<Ops_IndexedAttr>:$indexed),
    "(`fill` `(` $fill^ `)`)? (`indexed` `` $indexed^)?"> {
  let summary = "A strided copy, with `fill` or zero where there is no source";
  let description = [{
    Floats convert to the type of the output. With no input, all is fill.

    An `indexed` move has the axes [batch, channel, spatial...] and a second
    input, of indices. Each is a row-major position in the spatial dims of the
    output, if it scatters, or else of the first input. One out of range fails
    the call. A scatter leaves zero elsewhere, and its last write wins.
  }];
}

def Ops_YieldOp : Ops_Op<"yield", [Pure, Terminator,
    ParentOneOf<["ReduceOp", "MoveOp"]>]> {
  let summary = "Ends an epilogue or a term";
  let arguments = (ins Variadic<AnyFloat>:$values);
  let assemblyFormat = "$values attr-dict `:` type($values)";
}

#endif
