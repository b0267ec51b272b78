"""The functions of `torch.nn.functional` that have kernels, with their signatures.

A convolution also takes `math`, as in a spec's options.
"""

from __future__ import annotations

from collections.abc import Sequence

from torch import Tensor

from opsmith.torch._calls import Convolution, convolve, unpool

__all__ = [
    "conv1d",
    "conv2d",
    "conv3d",
    "conv_transpose1d",
    "conv_transpose2d",
    "conv_transpose3d",
    "max_unpool1d",
    "max_unpool2d",
    "max_unpool3d",
]

Size = int | Sequence[int]


def conv1d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Size = 1,
    padding: Size | str = 0,
    dilation: Size = 1,
    groups: int = 1,
    *,
    math: str = "default",
) -> Tensor:
    call = Convolution(1, stride, padding, dilation, groups)
    return convolve(input, weight, bias, call, math)[0]


def conv2d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Size = 1,
    padding: Size | str = 0,
    dilation: Size = 1,
    groups: int = 1,
    *,
    math: str = "default",
) -> Tensor:
    call = Convolution(2, stride, padding, dilation, groups)
    return convolve(input, weight, bias, call, math)[0]


def conv3d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Size = 1,
    padding: Size | str = 0,
    dilation: Size = 1,
    groups: int = 1,
    *,
    math: str = "default",
) -> Tensor:
    call = Convolution(3, stride, padding, dilation, groups)
    return convolve(input, weight, bias, call, math)[0]


def conv_transpose1d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Size = 1,
    padding: Size = 0,
    output_padding: Size = 0,
    groups: int = 1,
    dilation: Size = 1,
    *,
    math: str = "default",
) -> Tensor:
    call = Convolution(1, stride, padding, dilation, groups, True, output_padding)
    return convolve(input, weight, bias, call, math)[0]


def conv_transpose2d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Size = 1,
    padding: Size = 0,
    output_padding: Size = 0,
    groups: int = 1,
    dilation: Size = 1,
    *,
    math: str = "default",
) -> Tensor:
    call = Convolution(2, stride, padding, dilation, groups, True, output_padding)
    return convolve(input, weight, bias, call, math)[0]


def conv_transpose3d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Size = 1,
    padding: Size = 0,
    output_padding: Size = 0,
    groups: int = 1,
    dilation: Size = 1,
    *,
    math: str = "default",
) -> Tensor:
    call = Convolution(3, stride, padding, dilation, groups, True, output_padding)
    return convolve(input, weight, bias, call, math)[0]


def max_unpool1d(
    input: Tensor,
    indices: Tensor,
    kernel_size: Size,
    stride: Size | None = None,
    padding: Size = 0,
    output_size: Sequence[int] | None = None,
) -> Tensor:
    return unpool(1, input, indices, (kernel_size, stride, padding, output_size))[0]


def max_unpool2d(
    input: Tensor,
    indices: Tensor,
    kernel_size: Size,
    stride: Size | None = None,
    padding: Size = 0,
    output_size: Sequence[int] | None = None,
) -> Tensor:
    return unpool(2, input, indices, (kernel_size, stride, padding, output_size))[0]


def max_unpool3d(
    input: Tensor,
    indices: Tensor,
    kernel_size: Size,
    stride: Size | None = None,
    padding: Size = 0,
    output_size: Sequence[int] | None = None,
) -> Tensor:
    return unpool(3, input, indices, (kernel_size, stride, padding, output_size))[0]
