"""Puts a kernel's result into Paddle's graph of gradients.

A PyLayer would do that, but a second backward pass through one crashes Paddle. So the
graph gets the nodes of cheap stock ops, which run on one number, and hooks on those
nodes put the true gradients in place of theirs:

    operand -> entry --+
                       +-> product -> exit -> what the caller gets
    operand -> entry --+

In a backward pass, the exit's hook takes the result's gradient and passes on a number.
When that reaches an entry, the entry's hook returns the true gradient of its operand.
Paddle visits only the entries that a pass needs, so no other gradient is computed.
"""

from __future__ import annotations

import math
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


class _Backward:
    """The hooks of one recorded call, and what they share."""

    def __init__(
        self, gradient: Gradient, positions: list[int], saved: Sequence[Tensor | None]
    ):
        self.gradient, self.positions = gradient, positions
        self.saved, self.versions = list(saved), _versions_of(saved)
        #: The arguments of `gradient`, for each entry that this pass has yet to reach.
        self.waiting: dict[int, tuple[Tensor | None, ...]] = {}
        self.has_run = False

    def at_exit(self, dy: Tensor) -> Tensor:
        self.has_run = True
        self.waiting = dict.fromkeys(self.positions, (dy, *self.saved))
        return _zero_of(dy.dtype)

    def at_entry(self, position: int, number: Tensor) -> Any:
        dy, *saved = self.waiting.pop(position)
        if _versions_of(saved) != self.versions:
            raise RuntimeError(
                "a tensor that a gradient needs was modified by an inplace operation"
            )
        # Only with create_graph does the number have a gradient of its own.
        with paddle.set_grad_enabled(not number.stop_gradient):
            return self.gradient(position, dy, *saved)

    def release(self) -> None:
        """Frees the saved tensors when Paddle frees those that the product saved."""
        # Before a pass, that only means that a hook on saved tensors has taken them.
        if self.has_run:
            self.saved.clear()


def record(
    result: Tensor,
    operands: Sequence[Tensor | None],
    gradient: Gradient,
    saved: Sequence[Tensor | None] = (),
) -> Tensor:
    """Returns `result` as a function of `operands`. None is for one with no effect."""
    needed = {
        i: t for i, t in enumerate(operands) if t is not None and needs_gradient(t)
    }
    if not needed:
        return result
    backward = _Backward(gradient, list(needed), saved)
    number = _watched_number(when_freed=backward.release)
    factors = [
        _make_entry(operand, number, partial(backward.at_entry, position))
        for position, operand in needed.items()
    ]
    # A product saves its factors. The first is used twice, as it may be the only one.
    product = math.prod(factors, start=factors[0])

    # Paddle converts a gradient to the dtype that the node's own result had.
    exit_ = _cast(product, result.dtype)
    _put_data(result, into=exit_)
    exit_.register_hook(backward.at_exit)
    return _view_for_user(exit_)


def _view_for_user(exit_: Tensor) -> Tensor:
    """The user's hooks go on a node of their own, to see the true gradient."""
    view: Tensor
    if exit_.dtype in (paddle.float8_e4m3fn, paddle.float8_e5m2):
        view = _C_ops.reshape(exit_, exit_.shape)
    else:
        # This node also takes a missing gradient for zeros, but it lacks float8.
        view = exit_.unsqueeze(0).unbind()[0]
    return view


def _make_entry(operand: Tensor, number: Tensor, hook: Callable[..., Any]) -> Tensor:
    """Returns the float32 `number`, with a gradient that `hook` gives to `operand`."""
    # `paddle.reshape` would add no node for the same shape.
    entry = _C_ops.reshape(operand, operand.shape)
    entry.register_hook(hook)
    if operand.dtype != number.dtype:
        # Paddle multiplies only some dtypes on a CPU, but it casts them all.
        _put_data(_zero_of(operand.dtype), into=entry)
        entry = _cast(entry, number.dtype)
    _put_data(number, into=entry)
    return entry


def _put_data(source: Tensor, into: Tensor) -> None:
    """Gives a tensor the shape and memory of `source`, but leaves it its node."""
    source._share_underline_tensor_to(into)


def _cast(tensor: Tensor, dtype: Any) -> Tensor:
    return tensor if tensor.dtype == dtype else paddle.cast(tensor, dtype)


def _zero_of(dtype: Any) -> Tensor:
    return _cast(paddle.zeros([1], "float32"), dtype)


def _versions_of(tensors: Sequence[Tensor | None]) -> list[int]:
    return [tensor.inplace_version for tensor in tensors if tensor is not None]


def _watched_number(when_freed: Callable[[], object]) -> Tensor:
    """Paddle frees it with all else that it saved for a backward pass."""
    memory = numpy.zeros(1, numpy.float32)
    weakref.finalize(memory, when_freed)
    # DLPack's deleter would deadlock if it freed one of our results in turn.
    return core.eager.Tensor(value=memory, place=paddle.CPUPlace(), zero_copy=True)
