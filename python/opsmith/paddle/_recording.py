"""Puts a kernel's result into Paddle's graph of gradients.

A PyLayer would do that, but a second backward pass through one crashes Paddle. So the
edges are those of stock ops on scalars, and hooks put in the true gradients.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy
import paddle
from paddle import Tensor, _C_ops
from paddle.base import core

#: Takes an operand's position, the result's gradient, and the saved tensors.
Gradient = Callable[..., Any]


def needs_gradient(*tensors: Tensor | None) -> bool:
    return paddle.is_grad_enabled() and any(
        tensor is not None and not tensor.stop_gradient for tensor in tensors
    )


def record(
    result: Tensor,
    operands: Sequence[Tensor | None],
    gradient: Gradient,
    saved: Sequence[Tensor] = (),
) -> Tensor:
    """Returns `result` as a function of `operands`. None is for one with no effect."""
    needed = {
        i: t for i, t in enumerate(operands) if t is not None and needs_gradient(t)
    }
    if not needed:
        return result
    kept, versions = list(saved), [tensor.inplace_version for tensor in saved]
    waiting: dict[int, tuple[Tensor, ...]] = {}
    positions, has_run = list(needed), False

    def release() -> None:
        # Before a pass, this only means that a hook on saved tensors has taken it.
        if has_run:
            kept.clear()

    def receive(dy: Tensor) -> Tensor:
        nonlocal has_run
        has_run = True
        waiting.update(dict.fromkeys(positions, (dy, *kept)))
        return paddle.zeros([1], "float32")

    def deliver(position: int, dummy: Tensor) -> Any:
        dy, *tensors = waiting.pop(position)
        if [tensor.inplace_version for tensor in tensors] != versions:
            raise RuntimeError(
                "a tensor that a gradient needs was modified by an inplace operation"
            )
        # Only with create_graph does the dummy have a gradient of its own.
        with paddle.set_grad_enabled(not dummy.stop_gradient):
            return gradient(position, dy, *tensors)

    scalar = _scalar(when_freed=release)
    product: Any = None
    for position, operand in needed.items():
        # `paddle.reshape` would add no node for the same shape.
        edge = _C_ops.reshape(operand, operand.shape)
        scalar._share_underline_tensor_to(edge)
        edge.register_hook(partial(deliver, position))
        product = (edge if product is None else product) * edge
    result._share_underline_tensor_to(product)
    product.register_hook(receive)
    # Users' hooks go on this view, whose node takes a missing gradient for zeros.
    view: Tensor = product.unsqueeze(0).unbind()[0]
    return view


def _scalar(when_freed: Callable[[], object]) -> Tensor:
    """Paddle frees it with all else that it saved for a backward pass."""
    memory = numpy.zeros(1, numpy.float32)
    weakref.finalize(memory, when_freed)
    # DLPack's deleter would deadlock if it freed one of our results in turn.
    return core.eager.Tensor(value=memory, place=paddle.CPUPlace(), zero_copy=True)
