"""Chooses the kernel for a layer's call."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from enum import Enum
from typing import Any

import opsmith
from opsmith._layers import Tensor

Shape = tuple[int, ...]
OPEN = -1
#: Each holds packed weights, so a layer keeps only a few.
MAX_PACKED_SHAPES = 8


class Sizing(Enum):
    """Which extents a kernel is compiled for."""

    #: The call's own, until they change.
    ADAPTIVE = "adaptive"
    #: Always the call's own, so that earlier calls cannot affect its bits.
    EXACT = "exact"
    #: Any, so that one kernel serves every call.
    ANY = "any"


def with_newest(kernels: dict[Any, Any], key: object, kernel: object) -> dict[Any, Any]:
    """Returns a new dict, since other threads may be reading the old one."""
    return dict([*list(kernels.items())[1 - MAX_PACKED_SHAPES :], (key, kernel)])


def dtype_name(tensor: Tensor) -> str:
    return str(tensor.dtype).rpartition(".")[2]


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
        self.slots: Sequence[str] = ("Input", "Filter", "Bias")
        if name.startswith("unpool"):
            self.slots = ("X", "Indices", "Out@GRAD")
        elif name.endswith("_grad"):
            self.slots = ("Input", "Filter", "Output@GRAD")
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
        return _compile(self, described)(**inputs)[self.output]

    def name_inputs(self, *tensors: Tensor) -> dict[str, Tensor]:
        named = zip(self.slots, tensors, strict=False)
        return {slot: tensor for slot, tensor in named if tensor is not None}

    def compiled_shape(self, slot: str, tensor: Tensor, sizing: Sizing) -> Shape:
        if sizing is not Sizing.ANY or slot in ("Filter", "Bias"):
            return tuple(tensor.shape)
        shape = [OPEN] * tensor.ndim
        if "Filter" in self.slots:
            channels = -1 if self.attrs["data_format"] == "NHWC" else 1
            shape[channels] = tensor.shape[channels]
        return tuple(shape)


@functools.lru_cache(maxsize=1024)
def find_op(name: str, output: str, math: str = "default", **attrs: Any) -> Op:
    return Op(name, output, math, attrs)


@functools.lru_cache(maxsize=256)
def _compile(op: Op, described: tuple[tuple[str, Shape, str], ...]) -> opsmith.Kernel:
    inputs = {slot: {"shape": shape, "dtype": kind} for slot, shape, kind in described}
    return opsmith.compile(op.spec | {"inputs": inputs})


def convolution_op(
    dims: int,
    transposed: bool,
    output: str,
    channels_last: bool,
    math: str = "default",
    **attrs: Any,
) -> Op:
    """`output` is "Output", or the name of one gradient."""
    name = f"conv{dims}d" + "_transpose" * transposed + "_grad" * (output != "Output")
    layout = "NHWC" if channels_last else "NCHW"
    return find_op(name, output, math, data_format=layout, **attrs)


class PackedConvolution:
    """A convolution with constant weights and an epilogue, for inputs of any shape."""

    def __init__(
        self, op: Op, weight: Tensor, bias: Tensor | None, epilogue: dict[str, Any]
    ):
        self.op, self.weights = op, op.name_inputs(None, weight, bias)
        self.spec = op.spec | {"attrs": op.attrs | epilogue}
        #: By the input's compiled shape. The one that follows any shape has None.
        self.kernels: dict[Shape | None, opsmith.Kernel] = {}

    def __call__(self, sizing: Sizing, x: Tensor) -> Tensor:
        is_adaptive = sizing is Sizing.ADAPTIVE
        key = None if is_adaptive else self.op.compiled_shape("Input", x, sizing)
        kernel = self.kernels.get(key)
        if kernel is None:
            kernel = self._bind(key or tuple(x.shape), is_adaptive)
            self.kernels = with_newest(self.kernels, key, kernel)
        return kernel(Input=x)["Output"]

    def _bind(self, shape: Shape, any_shape: bool) -> opsmith.Kernel:
        dtype = dtype_name(self.weights["Filter"])
        inputs = {"Input": {"shape": shape, "dtype": dtype}} | {
            slot: {"shape": tuple(tensor.shape), "dtype": dtype, "constant": True}
            for slot, tensor in self.weights.items()
        }
        kernel = opsmith.compile(self.spec | {"inputs": inputs}, any_shape=any_shape)
        return kernel.bind(**self.weights)
