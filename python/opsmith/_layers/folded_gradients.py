"""The gradients of a convolution into which a batch norm has been folded.

Its kernel keeps no value from before the norm, so a backward pass computes those again.
The formulas are written out, since a pass within a pass crashes `paddle.grad`.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from opsmith._layers import Tensor
from opsmith._layers.folding import Activation, widen


class FoldedCall(NamedTuple):
    """All that a backward pass needs of a call, besides its tensors."""

    #: Takes the input, the weight and the bias.
    convolve: Callable[..., Tensor]
    #: Takes the input, the weight and the gradient of the convolution's result.
    input_gradient: Callable[..., Tensor]
    is_channels_last: bool
    epsilon: float
    activation: Activation | None

    def gradients(
        self, is_needed: Sequence[bool], dy: Tensor, *saved: Tensor
    ) -> list[Tensor | None]:
        """Returns the gradients of the first three of `saved`, where needed.

        Those are the input and the norm's weight and bias. The norm's mean and
        variance follow, and then the convolution's weight and bias.
        """
        x, *vectors, weight, bias = saved
        summed = list(range(dy.ndim))
        shape = [1] * dy.ndim
        shape[summed.pop(-1 if self.is_channels_last else 1)] = -1
        gain, shift, mean, variance = (
            default if vector is None else widen(vector).reshape(shape)
            for vector, default in zip(vectors, (1, 0, 0, 1), strict=True)
        )
        scale = (variance + self.epsilon) ** -0.5
        normalised = (widen(self.convolve(x, weight, bias)) - mean) * scale
        dy = widen(dy)
        if self.activation:
            dy = dy * _slope_of(self.activation, normalised * gain + shift)

        results: list[Tensor | None] = [None] * 3
        if is_needed[0]:
            results[0] = self.input_gradient(
                x, weight, (dy * (scale * gain)).to(x.dtype)
            )
        if is_needed[1]:
            results[1] = (dy * normalised).sum(summed).to(x.dtype)
        if is_needed[2]:
            results[2] = dy.sum(summed).to(x.dtype)
        return results


def _slope_of(activation: Activation, x: Tensor) -> Tensor:
    """At a corner, it is the slope that the stock op's gradient takes."""

    def is_between(low: float, high: float) -> Tensor:
        return ((x > low) & (x < high)).to(x.dtype)

    name, alpha, beta = activation
    match name:
        case "relu" | "leaky_relu":
            return (x > 0).to(x.dtype) * (1 - alpha) + alpha
        case "clip":
            return is_between(alpha, beta)
        case "relu6":
            return is_between(0, 6)
        case "hard_sigmoid":
            slope, offset = (alpha, beta) if alpha else (1 / 6, 0.5)
            return is_between(-offset / slope, (1 - offset) / slope) * slope
        case "hard_swish":
            return is_between(-3, 3) * (x / 3 + 0.5) + (x >= 3).to(x.dtype)
        case "sigmoid":
            return x.sigmoid() * (-x).sigmoid()
        case "tanh":
            return 1 - x.tanh().square()
        case "swish":
            return x.sigmoid() * (1 + x * (-x).sigmoid())
        case "mish":
            gate = x.exp().log1p().tanh()
            return gate + x * (1 - gate.square()) * x.sigmoid()
        case "gelu" | "gelu_erf":
            density = (x.square() / -2).exp() / math.sqrt(math.tau)
            return (1 + (x / math.sqrt(2)).erf()) / 2 + x * density
        case "gelu_tanh":
            root, cubic = math.sqrt(2 / math.pi), 0.044715 * x.square()
            gate = (root * x * (1 + cubic)).tanh()
            return (1 + gate + x * (1 - gate.square()) * root * (1 + 3 * cubic)) / 2
    raise ValueError(f"the activation {name} has no gradient")
