#ifndef OPSMITH_TENSOR_OPS_TD
#define OPSMITH_TENSOR_OPS_TD

include "dialect/Dialect.td"
include "dialect/Enums.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

// Convolutions and pooling see [batch, channel, spatial...], whatever the
// layout in memory. Ops that only move data work on integers of the element's
// width. `sizes` gives the extents that the result's type leaves open.

def Ops_FloatTensor : RankedTensorOf<[F16, BF16, F32, F64]>;
def Ops_IndexTensor : RankedTensorOf<[I32, I64]>;

class Ops_TensorOp<string mnemonic, list<Trait> traits = []>
    : Ops_Op<mnemonic, traits # [Pure]> {
  let results = (outs AnyRankedTensor:$result);
  let hasVerifier = 1;
  string tail = [{
    (`sizes` `(` $sizes^ `)`)? attr-dict `:` functional-type(operands, results)
  }];
}

def Ops_RequireOp : Ops_Op<"require"> {
  let summary = "A shape rule that can only be checked at the call";
  let description = [{
    The call is refused if `slack` is negative. The caller is then told `rule`
    and `values`, from which it words the error.
  }];
  let arguments = (ins Index:$slack, I64Attr:$rule, Variadic<Index>:$values);
  let assemblyFormat = "$slack `rule` $rule (`(` $values^ `)`)? attr-dict";
}

def Ops_InputOp : Ops_TensorOp<"input", [AttrSizedOperandSegments]> {
  let summary = "The caller's tensor in buffer `position`";
  let description = [{
    `constant` promises that it is bound once, so that packing it is free.
  }];
  let arguments = (ins I64Attr:$position, Variadic<Index>:$sizes,
                       Variadic<Index>:$strides,
                       DenseI64ArrayAttr:$static_strides, UnitAttr:$constant);
  let builders = [OpBuilder<(ins "int64_t":$position, "::mlir::Type":$element,
    "::llvm::ArrayRef<Index>":$sizes, "::llvm::ArrayRef<Index>":$strides,
    "bool":$constant)>];
  let assemblyFormat = [{
    $position (`constant` $constant^)? (`sizes` `(` $sizes^ `)`)?
    `strides` custom<DynamicIndexList>($strides, $static_strides) attr-dict
    `:` type($result)
  }];
}

def Ops_OutputOp : Ops_Op<"output"> {
  let summary = "Writes a tensor to the caller's buffer `position`";
  let arguments = (ins I64Attr:$position, AnyRankedTensor:$value,
                       Variadic<Index>:$strides,
                       DenseI64ArrayAttr:$static_strides);
  let builders = [OpBuilder<(ins "int64_t":$position, "::mlir::Value":$value,
    "::llvm::ArrayRef<Index>":$strides)>];
  let assemblyFormat = [{
    $position `=` $value
    `strides` custom<DynamicIndexList>($strides, $static_strides) attr-dict
    `:` type($value)
  }];
  let hasVerifier = 1;
}

// On each spatial axis, position `i` of the narrow tensor and tap `t` meet
// position `i * stride + t * dilation - pad` of the wide one. The filter is
// [narrow channels, wide channels / groups, taps...].
class Ops_WindowOp<string mnemonic>
    : Ops_TensorOp<mnemonic, [AttrSizedOperandSegments,
                              AllElementTypesMatch<["lhs", "rhs", "result"]>]> {
  let arguments = (ins Ops_FloatTensor:$lhs, Ops_FloatTensor:$rhs,
                       Variadic<Index>:$pads, Variadic<Index>:$sizes,
                       DenseI64ArrayAttr:$static_pads,
                       DenseI64ArrayAttr:$strides, DenseI64ArrayAttr:$dilations,
                       ConfinedAttr<I64Attr, [IntPositive]>:$groups);
  let builders = [OpBuilder<(ins "::mlir::Value":$lhs, "::mlir::Value":$rhs,
    "const Window &":$window, "::llvm::ArrayRef<Index>":$sizes), [{
      build($_builder, $_state, tensorOf(sizes, lhs), lhs, rhs,
            dynamicValues(window.pads), dynamicValues(sizes),
            staticValues(window.pads), window.strides, window.dilations,
            window.groups);
    }]>];
  let assemblyFormat = [{
    $lhs `,` $rhs `pads` custom<DynamicIndexList>($pads, $static_pads)
    `strides` $strides `dilations` $dilations `groups` $groups
  }] # tail;
}

def Ops_ConvOp : Ops_WindowOp<"conv"> {
  let summary = "The narrow tensor, from the wide one and the filter";
}

def Ops_ConvTransposeOp : Ops_WindowOp<"conv_transpose"> {
  let summary = "The wide tensor, from the narrow one and the filter";
}

def Ops_ConvFilterGradOp : Ops_WindowOp<"conv_filter_grad"> {
  let summary = "The filter's gradient, from the narrow tensor and the wide one";
}

def Ops_PoolOp : Ops_TensorOp<"pool", [SameOperandsAndResultType]> {
  let summary = "Pooling of stride 1 over a centred, odd `window`";
  let arguments = (ins Ops_FloatTensor:$input, Ops_Pooling:$kind,
                       I64Attr:$window);
  let assemblyFormat = "$kind $input `window` $window attr-dict `:` type($input)";
}

def Ops_BiasOp : Ops_TensorOp<"bias", [AllTypesMatch<["input", "result"]>,
                                       SameOperandsAndResultElementType]> {
  let summary = "Adds one value a channel to the result of a convolution";
  let arguments = (ins Ops_FloatTensor:$input, Ops_FloatTensor:$bias);
  let assemblyFormat = "operands attr-dict `:` type($input) `,` type($bias)";
}

def Ops_ActivateOp : Ops_Op<"activate", [Pure, SameOperandsAndResultType]> {
  let summary = "An activation, of a tensor, a vector or a number";
  let description = [{
    `leaky_relu` has slope alpha, `swish` is `x * sigmoid(alpha * x)`, `clip`
    clamps to [alpha, beta], and `hard_sigmoid` clamps `alpha * x + beta` to
    [0, 1]. `scale` multiplies by alpha. Every kind keeps NaN.
  }];
  let arguments = (ins FloatLike:$input, Ops_Activation:$kind,
                       DefaultValuedAttr<F64Attr, "0.0">:$alpha,
                       DefaultValuedAttr<F64Attr, "0.0">:$beta);
  let results = (outs FloatLike:$result);
  let builders = [OpBuilder<(ins "::mlir::Value":$input, "Activation":$kind,
    "double":$alpha, "double":$beta), [{
      build($_builder, $_state, input, kind, ::llvm::APFloat(alpha),
            ::llvm::APFloat(beta));
    }]>];
  let assemblyFormat = "$kind $input attr-dict `:` type($input)";
}

def Ops_SumOp : Ops_TensorOp<"sum", [SameOperandsAndResultElementType]> {
  let summary = "The sum over every axis but the channels";
  let arguments = (ins Ops_FloatTensor:$input);
  let builders = [OpBuilder<(ins "::mlir::Value":$input)>];
  let assemblyFormat = "$input attr-dict `:` functional-type(operands, results)";
}

def Ops_PermuteOp : Ops_TensorOp<"permute", [SameOperandsAndResultElementType]> {
  let summary = "Axis `i` of the result is axis `axes[i]` of the input";
  let arguments = (ins AnyRankedTensor:$input, DenseI64ArrayAttr:$axes);
  let builders = [OpBuilder<(ins "::mlir::Value":$input,
                                 "::llvm::ArrayRef<int64_t>":$axes)>];
  let assemblyFormat = [{
    $input $axes attr-dict `:` functional-type(operands, results)
  }];
}

def Ops_PadOp : Ops_TensorOp<"pad"> {
  let summary = "The input in the leading corner, and the bits `fill` elsewhere";
  let arguments = (ins AnyRankedTensor:$input, Variadic<Index>:$sizes,
                       APIntAttr:$fill);
  let builders = [OpBuilder<(ins "::mlir::Value":$input,
    "::llvm::ArrayRef<Index>":$sizes, "const ::llvm::APInt &":$fill)>];
  let assemblyFormat = "$input `fill` `(` $fill `)`" # tail;
}

def Ops_SliceOp : Ops_TensorOp<"slice"> {
  let summary = "The box of the input that starts at `offsets`";
  let arguments = (ins AnyRankedTensor:$input, Variadic<Index>:$sizes,
                       DenseI64ArrayAttr:$offsets);
  let builders = [OpBuilder<(ins "::mlir::Value":$input,
    "::llvm::ArrayRef<int64_t>":$offsets, "::llvm::ArrayRef<Index>":$sizes)>];
  let assemblyFormat = "$input $offsets" # tail;
}

def Ops_ConcatOp : Ops_TensorOp<"concat", [SameOperandsAndResultElementType]> {
  let summary = "Joins tensors along the channels";
  let arguments = (ins Variadic<AnyRankedTensor>:$inputs);
  let builders = [OpBuilder<(ins "::mlir::ValueRange":$inputs)>];
  let assemblyFormat = "$inputs attr-dict `:` functional-type(operands, results)";
}

// An index is flat within one (batch, channel) plane of the wide tensor, and
// one outside it fails the call. `window`, `strides` and `pads` describe the
// pooling that probably made the indices, and affect only speed.
class Ops_IndexedOp<string mnemonic> : Ops_TensorOp<mnemonic> {
  let arguments = (ins AnyRankedTensor:$input, Ops_IndexTensor:$indices,
                       Variadic<Index>:$sizes, DenseI64ArrayAttr:$window,
                       DenseI64ArrayAttr:$strides, DenseI64ArrayAttr:$pads);
  let builders = [OpBuilder<(ins "::mlir::Value":$input,
    "::mlir::Value":$indices, "::llvm::ArrayRef<Index>":$sizes,
    "::llvm::ArrayRef<int64_t>":$window, "::llvm::ArrayRef<int64_t>":$strides,
    "::llvm::ArrayRef<int64_t>":$pads), [{
      build($_builder, $_state, tensorOf(sizes, input), input, indices,
            dynamicValues(sizes), window, strides, pads);
    }]>];
  let assemblyFormat = [{
    $input `[` $indices `]` `window` $window `strides` $strides `pads` $pads
  }] # tail;
}

def Ops_ScatterOp : Ops_IndexedOp<"scatter"> {
  let summary = "Zeros, but `result[indices[i]] = input[i]`; the last one wins";
}

def Ops_GatherOp : Ops_IndexedOp<"gather"> {
  let summary = "`result[i] = input[indices[i]]`";
}

#endif
