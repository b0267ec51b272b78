"""Sends a call to a kernel, to a custom op, or to the stock op.

Whatever is malformed goes to the stock op, which then raises its own error.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from math import prod
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as stock

from opsmith._core import Error
from opsmith._layers.arguments import (
    Window,
    are_plain,
    check_math,
    per_axis,
    read_window,
)
from opsmith._layers.gradients import OUTPUT
from opsmith._layers.reports import EMPTY, FIXED_SIZE, UNUSUAL
from opsmith.torch import _custom_ops, _kernels, _rules
from opsmith.torch._kernels import Geometry

TOO_SMALL = "the input was so small that the stock op is faster"

#: A result, and why the stock op computed it, if it did.
Outcome = tuple[Tensor, str | None]


class Convolution(NamedTuple):
    """The arguments of a functional convolution, as the caller gave them."""

    dims: int
    stride: Any
    padding: Any
    dilation: Any
    groups: Any
    transposed: bool = False
    output_padding: Any = 0


def _per_axis(value: Any, dims: int) -> tuple[int, ...] | None:
    is_single = isinstance(value, (tuple, list)) and len(value) == 1
    return per_axis(value[0] if is_single else value, dims, torch.SymInt)


def _read_geometry(call: Convolution) -> Geometry | None:
    padding = 0 if isinstance(call.padding, str) else call.padding
    stride, pads, dilation, extra = (
        _per_axis(value, call.dims)
        for value in (call.stride, padding, call.dilation, call.output_padding)
    )
    groups = per_axis((call.groups,), 1)
    if not (stride and pads and dilation and extra and groups):
        return None
    if isinstance(call.padding, str):
        words = ("valid", "same") if all(s == 1 for s in stride) else ("valid",)
        if call.transposed or call.padding not in words:
            return None
    return Geometry(stride, pads, dilation, call.transposed, extra, groups[0])


_recall_geometry = functools.lru_cache(1024)(_read_geometry)


def lower(
    x: Tensor, weight: Tensor, call: Convolution
) -> tuple[Tensor, Geometry] | None:
    """Returns the operand and the geometry for `torch.convolution`."""
    sizes = call.stride, call.padding, call.dilation, call.groups, call.output_padding
    if torch.compiler.is_compiling() or not are_plain(sizes):
        geometry = _read_geometry(call)
    else:
        geometry = _recall_geometry(call)
    if geometry is None or not x.ndim == weight.ndim == call.dims + 2:
        return None
    if call.padding != "same":
        return x, geometry
    taps = zip(weight.shape[2:], geometry.dilation, strict=True)
    totals = [dilation * (extent - 1) for extent, dilation in taps]
    if any(total % 2 for total in totals):
        x = stock.pad(x, [pad for total in totals[::-1] for pad in (0, total % 2)])
    stride, _, dilations, _, extra, groups = geometry
    pads = tuple(total // 2 for total in totals)
    return x, Geometry(stride, pads, dilations, False, extra, groups)


def convolve(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    call: Convolution,
    math: str,
    dynamic: bool = False,
) -> Outcome:
    check_math(math)
    outcome = _try_convolution(x, weight, bias, call, math, dynamic)
    if not isinstance(outcome, str):
        return outcome, None
    dims, stride, padding, dilation, groups, transposed, extra = call
    if transposed:
        function = getattr(stock, f"conv_transpose{dims}d")
        y = function(x, weight, bias, stride, padding, extra, groups, dilation)
    else:
        function = getattr(stock, f"conv{dims}d")
        y = function(x, weight, bias, stride, padding, dilation, groups)
    return y, outcome


def _try_convolution(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    call: Convolution,
    math: str,
    dynamic: bool,
) -> Tensor | str:
    """Returns the result, or the reason to leave it to the stock op."""
    if reason := (
        _rules.tensor_obstacle(x)
        or _rules.tensor_obstacle(weight)
        or (bias is not None and _rules.tensor_obstacle(bias))
        or _rules.mode_obstacle()
    ):
        return reason
    if torch._C._is_any_autocast_enabled() and torch.is_autocast_enabled(x.device.type):
        x, weight = _autocast(x), _autocast(weight)
        bias = None if bias is None else _autocast(bias)
    if reason := _rules.dtype_obstacle(x, call.transposed):
        return reason
    is_batched = x.ndim != call.dims + 1
    lowered = lower(x if is_batched else x.unsqueeze(0), weight, call)
    if lowered is None:
        return UNUSUAL
    x, geometry = lowered

    y: Tensor
    if _rules.is_observed(x, weight, bias):
        y = _custom_ops.convolution(x, weight, bias, *geometry, dynamic, math)
    elif not (x.numel() and weight.numel()):
        return EMPTY
    elif needs_gradient(x, weight, bias):
        if not dynamic and _is_too_small(x, weight, geometry):
            return TOO_SMALL
        y = _custom_ops.convolution(x, weight, bias, *geometry, dynamic, math)
    else:
        try:
            y = _kernels.run_convolution(
                OUTPUT, x, weight, bias, geometry, dynamic, math
            )
        except Error as refusal:
            return str(refusal)
        if not y.numel():
            return EMPTY
    return y if is_batched else y.squeeze(0)


def _autocast(tensor: Tensor) -> Tensor:
    if not tensor.is_floating_point() or tensor.dtype is torch.float64:
        return tensor
    return tensor.to(torch.get_autocast_dtype(tensor.device.type))


def needs_gradient(*tensors: Tensor | None) -> bool:
    return torch.is_grad_enabled() and any(
        tensor is not None and tensor.requires_grad for tensor in tensors
    )


def _is_too_small(x: Tensor, weight: Tensor, geometry: Geometry) -> bool:
    work_at_stride_one = x.numel() // x.shape[1] * weight.numel()
    least = _rules.MIN_WORK_WITH_GRADIENT * prod(geometry.stride)
    return not geometry.transposed and work_at_stride_one < least


def unpool(
    dims: int,
    x: Tensor,
    indices: Tensor,
    settings: Sequence[Any],
    dynamic: bool = False,
) -> Outcome:
    """`settings` are the kernel size, the stride, the padding and the output size."""
    outcome = _try_unpool(dims, x, indices, settings, dynamic)
    if not isinstance(outcome, str):
        return outcome, None
    return getattr(stock, f"max_unpool{dims}d")(x, indices, *settings), outcome


def window_obstacle(dims: int, kernel_size: Any, stride: Any) -> str | None:
    sizes = _per_axis(kernel_size, dims)
    steps = sizes if stride is None else _per_axis(stride, dims)
    if not (sizes and steps):
        return UNUSUAL
    if any(size > step for size, step in zip(sizes, steps, strict=True)):
        return "the windows overlap, and there the stock op is as fast"
    return None


def _try_unpool(
    dims: int, x: Tensor, indices: Tensor, settings: Sequence[Any], dynamic: bool
) -> Tensor | str:
    if reason := (
        _rules.tensor_obstacle(x)
        or _rules.tensor_obstacle(indices)
        or _rules.mode_obstacle()
        or _rules.dtype_obstacle(x)
    ):
        return reason
    least = _rules.MIN_MOVES_WITH_GRADIENT if needs_gradient(x) else _rules.MIN_MOVES
    if not (dynamic or _rules.is_observed(x)) and x.numel() < least:
        return TOO_SMALL
    if reason := window_obstacle(dims, *settings[:2]):
        return reason
    if x.dtype.itemsize == 2 and torch.is_autocast_enabled(x.device.type):
        return "autocast chooses the result's dtype"
    if (
        x.ndim not in (dims + 1, dims + 2)
        or indices.dtype is not torch.int64
        or indices.shape != x.shape
        or (window := read_window(x.shape[-dims:], settings, _per_axis)) is None
    ):
        return UNUSUAL

    shape = (*x.shape[:-dims], *window.output_size)
    if x.ndim == dims + 1:
        x, indices = x.unsqueeze(0), indices.unsqueeze(0)
    if dims == 1:
        x, indices, window = x.unsqueeze(2), indices.unsqueeze(2), window.as_plane()
    y = _unpool_planes(x, indices, window, dynamic)
    if isinstance(y, str) or (dims > 1 and y.ndim == len(shape)):
        return y
    return y.view(shape)


def _unpool_planes(
    x: Tensor, indices: Tensor, window: Window, dynamic: bool
) -> Tensor | str:
    if x.stride(1) < x.stride(-1):
        return "the input was channels-last, but the kernel works plane by plane"
    if not _rules.is_observed(x, indices):
        if not (x.numel() and all(window.output_size)):
            return EMPTY
        if dynamic and not window.has_usual_size(x.shape):
            return FIXED_SIZE
        if not needs_gradient(x):
            try:
                return _kernels.run_unpool(x, indices, None, window, dynamic)
            except Error as refusal:
                return str(refusal)
    y: Tensor = _custom_ops.max_unpool(x, indices, *window, dynamic)
    return y
