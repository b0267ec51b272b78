"""Runs kernels on PyTorch's tensors, in the layout that the stock op would give."""

from __future__ import annotations

import functools
from typing import NamedTuple

import torch
from torch import Tensor
from torch._prims_common import suggest_memory_format

from opsmith._layers.arguments import Window
from opsmith._layers.gradients import OUTPUT, OUTPUT_NAMES, WEIGHT
from opsmith._layers.kernels import Op, convolution_op
from opsmith.torch import _rules


class Geometry(NamedTuple):
    """The arguments of `torch.convolution` that follow the tensors."""

    stride: tuple[int, ...]
    padding: tuple[int, ...]
    dilation: tuple[int, ...]
    transposed: bool
    output_padding: tuple[int, ...]
    groups: int


def is_channels_last(tensor: Tensor) -> bool:
    strides = tensor.stride()
    return (
        len(strides) > 3
        and strides[1] <= strides[-1]
        and _looks_channels_last(tensor.shape, strides)
    )


@functools.lru_cache(1024)
def _looks_channels_last(shape: tuple[int, ...], strides: tuple[int, ...]) -> bool:
    like = torch.empty_strided(shape, strides, device="meta")
    return suggest_memory_format(like) != torch.contiguous_format


def to_kernel(tensor: Tensor, channels_last: bool) -> Tensor:
    """Copies any other layout, since each would need a kernel of its own."""
    return (tensor.movedim(1, -1) if channels_last else tensor).contiguous()


def from_kernel(tensor: Tensor, channels_last: bool) -> Tensor:
    # Autograd forbids changing a custom op's result in place if that is a view.
    return tensor.movedim(-1, 1).detach() if channels_last else tensor


@functools.lru_cache(1024)
def op_for(geometry: Geometry, position: int, channels_last: bool, math: str) -> Op:
    stride, padding, dilation, transposed, output_padding, groups = geometry
    return convolution_op(
        len(stride),
        transposed,
        OUTPUT_NAMES[position],
        channels_last,
        math,
        strides=stride,
        paddings=padding,
        dilations=dilation,
        groups=groups,
        **({"output_padding": output_padding} if transposed else {}),
    )


def run_convolution(
    position: int,
    x: Tensor,
    weight: Tensor,
    third: Tensor | None,
    geometry: Geometry,
    dynamic: bool = False,
    math: str = "default",
) -> Tensor:
    """`third` is the bias for the output, and the output's gradient otherwise."""
    last = is_channels_last(x) or is_channels_last(weight)
    op = op_for(geometry, position, last, _rules.math_for(x, math))
    if position != OUTPUT and third is not None:
        third = to_kernel(third, last)
    result: Tensor = op(_rules.sizing_for(dynamic), to_kernel(x, last), weight, third)
    return from_kernel(result, last and position != WEIGHT)


def run_unpool(
    x: Tensor, indices: Tensor, gradient: Tensor | None, window: Window, dynamic: bool
) -> Tensor:
    """Returns the result, or with a `gradient` that of `x`."""
    op = window.op(x.shape, "Out" if gradient is None else "X@GRAD")
    tensors = (x, indices) if gradient is None else (x, indices, gradient)
    result: Tensor = op(_rules.sizing_for(dynamic), *map(Tensor.contiguous, tensors))
    return result


def memory_format(rank: int, channels_last: bool) -> torch.memory_format:
    if not channels_last:
        return torch.contiguous_format
    return torch.channels_last if rank == 4 else torch.channels_last_3d
