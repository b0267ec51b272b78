"""The inception block, composed from a peer's primitives."""

from __future__ import annotations

from typing import Protocol, TypeVar

from torch import Tensor

from bench.case import Case
from bench.convolution import Activation, Convolution

Value = TypeVar("Value")


class Primitives(Protocol[Value]):
    def convolve(
        self, x: Value, weights: Tensor, bias: Tensor, conv: Convolution
    ) -> Value: ...

    def pool(self, x: Value, kind: str) -> Value:
        """Pools 3x3 windows at stride 1, by "max", "exclusive" or "inclusive"."""

    def channels(self, x: Value, begin: int, end: int) -> Value: ...


def branches(case: Case, peer: Primitives[Value], x: Value) -> list[Value]:
    """Returns the four values whose channels, joined, are the block's output."""
    filters, biases = case.inputs["Filter"], case.inputs["Bias"]
    activation = _activation(case.attrs)

    def layer(index: int, value: Value, groups: int = 1) -> Value:
        pads = [filters[index].shape[-1] // 2] * 2
        conv = Convolution([1, 1], [1, 1], pads, pads, groups, activation=activation)
        return peer.convolve(value, filters[index], biases[index], conv)

    pooling = case.attrs["pooling_type"].lower()
    if pooling == "avg":
        pooling = "exclusive" if case.attrs.get("exclusive", True) else "inclusive"
    b_width, t_width = len(filters[1]), len(filters[2])
    b_kept = b_width - 2 * filters[2].shape[1]
    t_kept = t_width - filters[3].shape[1]

    # The pooling comes second, so that oneDNN can reuse its reordered input.
    b = layer(1, x)
    a = layer(0, peer.pool(x, pooling))
    t = layer(2, peer.channels(b, b_kept, b_width), groups=2)
    d = layer(3, peer.channels(t, t_kept, t_width))
    return [a, peer.channels(b, 0, b_kept), peer.channels(t, 0, t_kept), d]


def _activation(attrs: dict) -> Activation:
    name = attrs.get("activation", "relu").lower()
    ceiling = attrs.get("ceiling", 0)
    bounds = {"relu6": (0, 6), "relux": (0, ceiling), "band_pass": (-ceiling, ceiling)}
    return Activation("clip", *bounds[name]) if name in bounds else Activation(name)
