"""Chooses the kernel for a layer's call."""

from __future__ import annotations

import functools
import json
from enum import Enum
from typing import Any

import opsmith
from opsmith import _core
from opsmith._layers import Tensor

Shape = tuple[int, ...]
OPEN = -1
_INPUT_SLOTS = {op["name"]: op["inputs"] for op in json.loads(_core.ops_json())}


class Sizing(Enum):
    """Which extents a kernel is compiled for."""

    #: The call's own, until they change.
    ADAPTIVE = "adaptive"
    #: Always the call's own, so that earlier calls cannot affect its bits.
    EXACT = "exact"
    #: Any, so that one kernel serves every call.
    ANY = "any"

    def compile(self, spec: dict[str, Any]) -> opsmith.Kernel:
        """Only a kernel that serves every call is worth a wait for LLVM."""
        return opsmith.compile(
            spec, quick=self is not Sizing.ANY, any_shape=self is Sizing.ADAPTIVE
        )


def dtype_name(tensor: Tensor) -> str:
    return str(tensor.dtype).rpartition(".")[2]


def weight_slots_of(op: str) -> list[str]:
    """Returns the inputs whose shapes belong to the layer, and not to the call."""
    return [slot["name"] for slot in _INPUT_SLOTS[op] if slot["weights"]]


class Op:
    """An op with its attributes and one output. Get it from `find_op`."""

    def __init__(self, name: str, output: str, math: str, attrs: dict[str, Any]):
        self.spec = {
            "op": name,
            "attrs": attrs,
            "outputs": [output],
            "options": {"math": math},
        }
        self.attrs, self.output = attrs, output
        self.is_transposed = "transpose" in name
        self.slots = [slot["name"] for slot in _INPUT_SLOTS[name]]
        self.weight_slots = weight_slots_of(name)
        self.function = functools.partial(
            getattr(opsmith, name), math=math, outputs=(output,), **attrs
        )

    def __call__(self, sizing: Sizing, *tensors: Tensor) -> Tensor:
        """Takes the tensors in the order of the op's slots."""
        if sizing is Sizing.ADAPTIVE:
            return self.function(*tensors)
        inputs = self.name_inputs(*tensors)
        described = tuple(
            (slot, self.compiled_shape(slot, tensor, sizing), dtype_name(tensor))
            for slot, tensor in inputs.items()
        )
        return _compile(self, described, sizing)(**inputs)[self.output]

    def bind(
        self,
        sizing: Sizing,
        x: Tensor,
        weight: Tensor,
        bias: Tensor | None,
        epilogue: dict[str, Any],
    ) -> opsmith.Kernel:
        """Returns a convolution's kernel for inputs like `x`, with packed weights."""
        weights, dtype = self.name_inputs(None, weight, bias), dtype_name(weight)
        shape = self.compiled_shape("Input", x, sizing)
        inputs = {"Input": {"shape": shape, "dtype": dtype}} | {
            slot: {"shape": tuple(tensor.shape), "dtype": dtype, "constant": True}
            for slot, tensor in weights.items()
        }
        spec = self.spec | {"inputs": inputs, "attrs": self.attrs | epilogue}
        return sizing.compile(spec).bind(**weights)

    def name_inputs(self, *tensors: Tensor) -> dict[str, Tensor]:
        named = zip(self.slots, tensors, strict=False)
        return {slot: tensor for slot, tensor in named if tensor is not None}

    def compiled_shape(self, slot: str, tensor: Tensor, sizing: Sizing) -> Shape:
        if sizing is not Sizing.ANY or slot in self.weight_slots:
            return tuple(tensor.shape)
        shape = [OPEN] * tensor.ndim
        if self.weight_slots:  # Their shapes fix the number of channels.
            channels = -1 if self.attrs["data_format"] == "NHWC" else 1
            shape[channels] = tensor.shape[channels]
        return tuple(shape)


@functools.lru_cache(maxsize=1024)
def find_op(name: str, output: str, math: str = "default", **attrs: Any) -> Op:
    return Op(name, output, math, attrs)


@functools.lru_cache(maxsize=256)
def _compile(
    op: Op, described: tuple[tuple[str, Shape, str], ...], sizing: Sizing
) -> opsmith.Kernel:
    inputs = {slot: {"shape": shape, "dtype": kind} for slot, shape, kind in described}
    return sizing.compile(op.spec | {"inputs": inputs})


def convolution_op(
    dims: int,
    transposed: bool,
    output: str,
    channels_last: bool,
    math: str,
    **attrs: Any,
) -> Op:
    """`output` is "Output", or the name of one gradient."""
    name = f"conv{dims}d" + "_transpose" * transposed + "_grad" * (output != "Output")
    layout = "NHWC" if channels_last else "NCHW"
    return find_op(name, output, math, data_format=layout, **attrs)
