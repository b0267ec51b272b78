"""Runs kernels on Paddle's tensors, and records their gradients."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import paddle
from paddle import Tensor

from opsmith._layers.arguments import Window
from opsmith._layers.gradients import INPUT, OUTPUT, operands_of_gradient
from opsmith._layers.kernels import Op, Sizing
from opsmith._layers.packs import Packs
from opsmith.paddle._recording import needs_gradient, record


def dense(tensor: Tensor) -> Tensor:
    """Copies any other layout, since each would need a kernel of its own."""
    return tensor if tensor.is_contiguous() else tensor.contiguous()


def _launch(op: Op, sizing: Sizing, *tensors: Tensor | None) -> Tensor:
    with paddle.no_grad():
        result: Tensor = op(sizing, *(dense(t) for t in tensors if t is not None))
    return result


def product(
    ops: Sequence[Op],
    sizing: Sizing,
    position: int,
    x: Tensor,
    weight: Tensor,
    third: Tensor | None,
) -> Tensor:
    """`third` is the bias for the output, and the output's gradient otherwise."""
    result = _launch(ops[position], sizing, x, weight, third)
    return record_product(result, ops, sizing, position, x, weight, third)


def record_product(
    result: Tensor,
    ops: Sequence[Op],
    sizing: Sizing,
    position: int,
    x: Tensor,
    weight: Tensor,
    third: Tensor | None,
) -> Tensor:
    """Gives gradients to a `result` that is what `product` would compute."""
    if not needs_gradient(x, weight, third):
        return result

    def gradient(wanted: int, incoming: Tensor, *saved: Tensor) -> Tensor:
        if wanted == position == OUTPUT:  # That of the bias.
            axes = list(range(incoming.ndim))
            del axes[-1 if _is_channels_last(ops) else 1]
            return incoming.sum(axes)
        x, weight, dy = operands_of_gradient(position, (*saved, None)[:3], incoming)
        return product(ops, sizing, wanted, x, weight, None if wanted == OUTPUT else dy)

    if position == OUTPUT:
        return record(result, (x, weight, third), gradient, (x, weight))
    assert third is not None
    operands = [None if i == position else t for i, t in enumerate((x, weight, third))]
    return record(result, operands, gradient, (x, weight, third))


def record_folded(
    result: Tensor, ops: Sequence[Op], sizing: Sizing, x: Tensor, packs: Packs
) -> Tensor:
    """Gives gradients to the `result` of a kernel with a folded norm."""
    call, saved = packs.describe_folded_call(
        partial(product, ops, sizing, OUTPUT),
        partial(product, ops, sizing, INPUT),
        _is_channels_last(ops),
    )
    operands = x, *saved[:2]

    def gradient(wanted: int, *tensors: Tensor) -> Any:
        is_needed = [position == wanted for position in range(len(operands))]
        return call.gradients(is_needed, *tensors)[wanted]

    return record(result, operands, gradient, (x, *saved))


def _is_channels_last(ops: Sequence[Op]) -> bool:
    return bool(ops[OUTPUT].attrs["data_format"] == "NHWC")


def unpool(window: Window, sizing: Sizing, x: Tensor, indices: Tensor) -> Tensor:
    def gradient(_: int, dy: Tensor, indices: Tensor) -> Tensor:
        if not needs_gradient(dy):
            like = paddle.empty(indices.shape, dy.dtype)
            return _launch(window.op(like.shape, "X@GRAD"), sizing, like, indices, dy)
        gathered = paddle.take_along_axis(dy.flatten(2), indices.flatten(2), 2)
        return gathered.reshape(indices.shape)

    result = _launch(window.op(x.shape, "Out"), sizing, x, indices)
    return record(result, [x], gradient, [indices])
