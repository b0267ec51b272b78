"""The inception block out of its separate layers, which have gradients."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import paddle
from paddle import Tensor
from paddle.nn import functional as stock

from opsmith.paddle._calls import Convolution, convolve


def run_unfused(
    x: Tensor,
    filters: Sequence[Tensor],
    biases: Sequence[Tensor],
    attrs: dict[str, Any],
    math: str,
) -> Tensor:
    def layer(number: int, operand: Tensor, groups: int = 1) -> Tensor:
        call = Convolution(2, 1, filters[number].shape[2] // 2, 1, groups, "NCHW")
        y, _ = convolve(operand, filters[number], biases[number], call, math)
        return _activate(y, attrs["activation"].lower(), attrs["ceiling"])

    if attrs["pooling_type"].lower() == "max":
        pooled = stock.max_pool2d(x, 3, 1, 1)
    else:
        pooled = stock.avg_pool2d(x, 3, 1, 1, exclusive=attrs["exclusive"])
    kept_of_second = filters[1].shape[0] - 2 * filters[2].shape[1]
    kept_of_third = filters[2].shape[0] - filters[3].shape[1]
    second = layer(1, x)
    third = layer(2, second[:, kept_of_second:], groups=2)
    fourth = layer(3, third[:, kept_of_third:])
    parts = (
        layer(0, pooled),
        second[:, :kept_of_second],
        third[:, :kept_of_third],
        fourth,
    )
    return paddle.concat([part for part in parts if part.shape[1]], axis=1)


def _activate(x: Tensor, name: str, ceiling: float) -> Tensor:
    if name in ("relux", "band_pass"):
        return x.clip(0 if name == "relux" else -ceiling, ceiling)
    result: Tensor = x if name == "identity" else getattr(stock, name)(x)
    return result
