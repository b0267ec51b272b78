"""The functions of `paddle.nn.functional` that have kernels, and two more ops.

A convolution also takes `math`, as in a spec's options.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import paddle
from paddle import Tensor
from paddle.utils.decorator_utils import param_one_alias

from opsmith import shapes
from opsmith._layers.kernels import dtype_name
from opsmith._ops import conv2d_inception_fusion as fused_inception
from opsmith._ops import pad_constant_like as pad
from opsmith.paddle import _calls, _inception
from opsmith.paddle._calls import Convolution, Unpooling, convolve, unpool
from opsmith.paddle._recording import needs_gradient, record

__all__ = [
    "conv1d",
    "conv1d_transpose",
    "conv2d",
    "conv2d_inception_fusion",
    "conv2d_transpose",
    "conv3d",
    "conv3d_transpose",
    "max_unpool1d",
    "max_unpool2d",
    "max_unpool3d",
    "pad_constant_like",
]

Size = int | Sequence[int]
Padding = Size | str | Sequence[Sequence[int]]


@param_one_alias(["x", "input"])
def conv1d(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Size = 1,
    padding: Padding = 0,
    dilation: Size = 1,
    groups: int = 1,
    data_format: str = "NCL",
    name: str | None = None,
    *,
    math: str = "default",
) -> Tensor:
    call = Convolution(1, stride, padding, dilation, groups, data_format)
    return convolve(x, weight, bias, call, math)[0]


@param_one_alias(["x", "input"])
def conv2d(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Size = 1,
    padding: Padding = 0,
    dilation: Size = 1,
    groups: int = 1,
    data_format: str = "NCHW",
    name: str | None = None,
    *,
    math: str = "default",
) -> Tensor:
    call = Convolution(2, stride, padding, dilation, groups, data_format)
    return convolve(x, weight, bias, call, math)[0]


@param_one_alias(["x", "input"])
def conv3d(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Size = 1,
    padding: Padding = 0,
    dilation: Size = 1,
    groups: int = 1,
    data_format: str = "NCDHW",
    name: str | None = None,
    *,
    math: str = "default",
) -> Tensor:
    call = Convolution(3, stride, padding, dilation, groups, data_format)
    return convolve(x, weight, bias, call, math)[0]


def conv1d_transpose(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Size = 1,
    padding: Padding = 0,
    output_padding: Size = 0,
    groups: int = 1,
    dilation: Size = 1,
    output_size: Size | None = None,
    data_format: str = "NCL",
    name: str | None = None,
    *,
    math: str = "default",
) -> Tensor:
    plain = 1, stride, padding, dilation, groups, data_format
    call = Convolution(*plain, True, output_padding, output_size)
    return convolve(x, weight, bias, call, math)[0]


def conv2d_transpose(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Size = 1,
    padding: Padding = 0,
    output_padding: Size = 0,
    dilation: Size = 1,
    groups: int = 1,
    output_size: Size | None = None,
    data_format: str = "NCHW",
    name: str | None = None,
    *,
    math: str = "default",
) -> Tensor:
    plain = 2, stride, padding, dilation, groups, data_format
    call = Convolution(*plain, True, output_padding, output_size)
    return convolve(x, weight, bias, call, math)[0]


def conv3d_transpose(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Size = 1,
    padding: Padding = 0,
    output_padding: Size = 0,
    groups: int = 1,
    dilation: Size = 1,
    output_size: Size | None = None,
    data_format: str = "NCDHW",
    name: str | None = None,
    *,
    math: str = "default",
) -> Tensor:
    plain = 3, stride, padding, dilation, groups, data_format
    call = Convolution(*plain, True, output_padding, output_size)
    return convolve(x, weight, bias, call, math)[0]


@param_one_alias(["x", "input"])
def max_unpool1d(
    x: Tensor,
    indices: Tensor,
    kernel_size: Size,
    stride: Size | None = None,
    padding: Padding = 0,
    data_format: str = "NCL",
    output_size: Sequence[int] | None = None,
    name: str | None = None,
) -> Tensor:
    call = Unpooling(1, kernel_size, stride, padding, data_format, output_size)
    return unpool(x, indices, call)[0]


@param_one_alias(["x", "input"])
def max_unpool2d(
    x: Tensor,
    indices: Tensor,
    kernel_size: Size,
    stride: Size | None = None,
    padding: Padding = 0,
    data_format: str = "NCHW",
    output_size: Sequence[int] | None = None,
    name: str | None = None,
) -> Tensor:
    call = Unpooling(2, kernel_size, stride, padding, data_format, output_size)
    return unpool(x, indices, call)[0]


@param_one_alias(["x", "input"])
def max_unpool3d(
    x: Tensor,
    indices: Tensor,
    kernel_size: Size,
    stride: Size | None = None,
    padding: Padding = 0,
    data_format: str = "NCDHW",
    output_size: Sequence[int] | None = None,
    name: str | None = None,
) -> Tensor:
    call = Unpooling(3, kernel_size, stride, padding, data_format, output_size)
    return unpool(x, indices, call)[0]


def pad_constant_like(
    x: Tensor, y: Tensor, pad_value: float = 0.0, name: str | None = None
) -> Tensor:
    """Puts `y` in the leading corner of a tensor of the shape of `x`."""
    if not _calls.is_eager():
        extents = paddle.shape(y)
        where = tuple(slice(0, extents[axis]) for axis in range(y.ndim))
        filled = paddle.full(paddle.shape(x), pad_value, y.dtype)
        filled[where] = y
        return filled
    corner = tuple(slice(extent) for extent in y.shape)
    result = pad(x.detach(), y.detach(), pad_value=pad_value)
    return record(result, [y], lambda _, gradient: gradient[corner].contiguous())


def conv2d_inception_fusion(
    x: Tensor,
    filters: Sequence[Tensor],
    biases: Sequence[Tensor],
    pooling_type: str,
    exclusive: bool = True,
    activation: str = "relu",
    ceiling: float | None = None,
    name: str | None = None,
    *,
    math: str = "default",
) -> Tensor:
    """The inception block: one kernel, or separate layers if it needs a gradient."""
    attrs: dict[str, Any] = {
        "pooling_type": pooling_type,
        "exclusive": exclusive,
        "activation": activation,
        "ceiling": ceiling,
    }
    tensors = x, *filters, *biases
    if not (_calls.obstacle(*tensors) or needs_gradient(*tensors)):
        result: Tensor = fused_inception(x, filters, biases, math=math, **attrs)
        return result

    # The separate layers would not refuse all that the fused op does.
    first, *rest = ({"shape": t.shape, "dtype": dtype_name(t)} for t in tensors)
    inputs = {
        "Input": first,
        "Filter": rest[: len(filters)],
        "Bias": rest[len(filters) :],
    }
    shapes({"op": "conv2d_inception_fusion", "inputs": inputs, "attrs": attrs})
    return _inception.run_unfused(x, filters, biases, attrs, math)
