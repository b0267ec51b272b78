"""Runs kernels on Paddle's tensors, and records their gradients."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import paddle
from paddle import Tensor
from paddle.autograd import PyLayer

from opsmith._layers.arguments import Window
from opsmith._layers.gradients import OUTPUT, differentiate
from opsmith._layers.kernels import Op, Sizing
from opsmith._ops import pad_constant_like


def needs_gradient(*tensors: Tensor | None) -> bool:
    return paddle.is_grad_enabled() and any(
        tensor is not None and not tensor.stop_gradient for tensor in tensors
    )


def dense(tensor: Tensor) -> Tensor:
    """Copies any other layout, since each would need a kernel of its own."""
    return tensor if tensor.is_contiguous() else tensor.contiguous()


def _launch(op: Op, sizing: Sizing, *tensors: Tensor | None) -> Tensor:
    result: Tensor = op(sizing, *(dense(t) for t in tensors if t is not None))
    return result


def _save(ctx: Any, *tensors: Tensor) -> None:
    ctx.save_for_backward(*tensors)
    ctx.versions = [tensor.inplace_version for tensor in tensors]


def _saved(ctx: Any) -> Sequence[Tensor]:
    """Makes the check that Paddle makes for its own ops, but not for a PyLayer."""
    tensors: Sequence[Tensor] = ctx.saved_tensor()
    if [tensor.inplace_version for tensor in tensors] != ctx.versions:
        raise RuntimeError(
            "a tensor that a gradient needs has been modified by an inplace operation"
        )
    return tensors


def product(
    ops: Sequence[Op],
    sizing: Sizing,
    position: int,
    x: Tensor,
    weight: Tensor,
    third: Tensor | None,
) -> Tensor:
    """`third` is the bias for the output, and the output's gradient otherwise."""
    if not needs_gradient(x, weight, third):
        return _launch(ops[position], sizing, x, weight, third)
    tensors = [x, weight] if third is None else [x, weight, third]
    anchor = _Anchor.apply(*tensors)  # type: ignore[no-untyped-call]
    settings = tuple(ops), sizing, position
    result: Tensor = _Product.apply(settings, [anchor, *tensors])  # type: ignore[no-untyped-call]
    return result


class _Anchor(PyLayer):
    """An empty dependence on several tensors.

    `paddle.grad` fails if a PyLayer gives a gradient that it did not ask for, and
    does not say which it wants. But it asks of a list as it does of the list's first
    tensor, and it wants an anchor's whenever it wants any other.
    """

    @staticmethod
    def forward(ctx: Any, *tensors: Tensor) -> Tensor:
        ctx.count = len(tensors)
        ctx.set_materialize_grads(False)
        return paddle.empty([1])

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Any:
        return (None,) * ctx.count


class _Product(PyLayer):
    @staticmethod
    def forward(ctx: Any, settings: Any, anchored: list[Tensor]) -> Tensor:
        ops, sizing, position = ctx.settings = settings
        _, *tensors = anchored
        ctx.needed = [not tensor.stop_gradient for tensor in tensors]
        _save(ctx, *tensors)
        return _launch(ops[position], sizing, *tensors)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Any:
        ops, sizing, position = ctx.settings

        def without_bias(wanted: int, x: Tensor, weight: Tensor, dy: Tensor) -> Tensor:
            third = None if wanted == OUTPUT else dy
            return product(ops, sizing, wanted, x, weight, third)

        tensors = (*_saved(ctx), None)[:3]
        gradients = differentiate(without_bias, position, tensors, gradient, ctx.needed)
        if position == OUTPUT and ctx.needed[2:] == [True]:
            is_last = ops[OUTPUT].attrs["data_format"] == "NHWC"
            axes = list(range(gradient.ndim))
            del axes[-1 if is_last else 1]
            gradients[2] = gradient.sum(axes)
        return ([None, *gradients],)


def unpool(window: Window, sizing: Sizing, x: Tensor, indices: Tensor) -> Tensor:
    if not needs_gradient(x):
        return _launch(window.op(x.shape, "Out"), sizing, x, indices)
    result: Tensor = _Unpool.apply(window, sizing, x, indices)  # type: ignore[no-untyped-call]
    return result


class _Unpool(PyLayer):
    @staticmethod
    def forward(
        ctx: Any, window: Any, sizing: Any, x: Tensor, indices: Tensor
    ) -> Tensor:
        ctx.run = partial(_launch, window.op(x.shape, "X@GRAD"), sizing)
        _save(ctx, indices)
        return unpool(window, sizing, x, indices)

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> Any:
        (indices,) = _saved(ctx)
        if not needs_gradient(dy):
            return ctx.run(paddle.empty(indices.shape, dy.dtype), indices, dy), None
        gathered = paddle.take_along_axis(dy.flatten(2), indices.flatten(2), 2)
        return gathered.reshape(indices.shape), None


class Pad(PyLayer):
    """`pad_constant_like`, whose first tensor only lends its shape."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, y: Tensor, value: Any) -> Tensor:
        ctx.corner = tuple(slice(extent) for extent in y.shape)
        result: Tensor = pad_constant_like(x, y, pad_value=value)
        return result

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Any:
        return None, gradient[ctx.corner].contiguous()
