"""Gives gradients to the result of a frozen layer's kernel, which records none."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

#: Takes whether each saved tensor needs a gradient, the result's gradient, and those
#: tensors. Returns the gradients of as many as can have one.
Gradients = Callable[..., Sequence[Tensor | None]]


class _Deferred(torch.autograd.Function):
    # The result comes in a list. As an input, it could not be changed in place.
    @staticmethod
    def forward(
        ctx: Any, results: list[Tensor], gradients: Gradients, *saved: Tensor | None
    ) -> Tensor:
        ctx.save_for_backward(*saved)
        ctx.gradients = gradients
        return results[0]

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> Any:
        is_needed = ctx.needs_input_grad[2:]
        found = ctx.gradients(is_needed, dy, *ctx.saved_tensors)
        return None, None, *found, *[None] * (len(is_needed) - len(found))


def record(result: Tensor, gradients: Gradients, *saved: Tensor | None) -> Tensor:
    recorded: Tensor = _Deferred.apply([result], gradients, *saved)  # type: ignore[no-untyped-call]
    return recorded
