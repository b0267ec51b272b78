"""A convolution's attributes, reduced to what every peer understands."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from torch import Tensor


def per_axis(attrs: dict, key: str, default: int, axes: int) -> list[int]:
    value = attrs.get(key) or default
    return value if isinstance(value, list) else [value] * axes


@dataclass(frozen=True)
class Activation:
    """One of identity, relu, leaky_relu, sigmoid, tanh, gelu and clip."""

    name: str = "identity"
    alpha: float = 0.0
    beta: float = 0.0

    @staticmethod
    def from_spec(attrs: dict) -> Activation:
        name = "relu" if attrs.get("fuse_relu") else attrs.get("fuse_activation")
        name = (name or "identity").lower()
        if name in ("identity", "relu", "sigmoid", "tanh", "gelu"):
            return Activation(name)
        if name == "leaky_relu":
            return Activation(name, attrs.get("fuse_alpha", 0.01))
        if name == "relu6":
            return Activation("clip", 0, attrs.get("fuse_alpha") or 6)
        if name == "clip":
            return Activation(
                name, *(attrs.get(f"fuse_{k}", 0) for k in ("alpha", "beta"))
            )
        raise ValueError(f"the peers are not set up for the activation {name!r}")


@dataclass(frozen=True)
class Convolution:
    strides: list[int]
    dilations: list[int]
    pad_begin: list[int]
    #: Less any output padding, so it may be negative.
    pad_end: list[int]
    groups: int = 1
    transposed: bool = False
    channels_last: bool = False
    activation: Activation = Activation()

    @staticmethod
    def from_spec(
        op: str, attrs: dict, shape: Sequence[int], taps: Sequence[int]
    ) -> Convolution:
        """`shape` is the input's, and `taps` the filter's spatial extents."""
        channels_last = attrs.get("data_format", "").upper().endswith("C")
        extents, axes = shape[1:-1] if channels_last else shape[2:], len(taps)
        strides, dilations = (
            per_axis(attrs, key, 1, axes) for key in ("strides", "dilations")
        )
        algorithm = (attrs.get("padding_algorithm") or "EXPLICIT").upper()
        pads = per_axis(attrs if algorithm == "EXPLICIT" else {}, "paddings", 0, axes)
        begin, end = (pads, pads) if len(pads) == axes else (pads[::2], pads[1::2])
        if algorithm == "SAME":
            totals = [
                max(k - 1 - (n - 1) % s, 0)
                for n, k, s in zip(extents, taps, strides, strict=True)
            ]
            begin, end = [t // 2 for t in totals], [t - t // 2 for t in totals]
            dilations = [1] * axes

        if attrs.get("output_size"):
            sizes = per_axis(attrs, "output_size", 0, axes)
            end = [
                (n - 1) * s + d * (k - 1) + 1 - pad - size
                for n, s, d, k, pad, size in zip(
                    extents, strides, dilations, taps, begin, sizes, strict=True
                )
            ]
        else:
            added = per_axis(attrs, "output_padding", 0, axes)
            end = [pad - extra for pad, extra in zip(end, added, strict=True)]
        return Convolution(
            strides,
            dilations,
            begin,
            end,
            groups=attrs.get("groups", 1),
            transposed="transpose" in op,
            channels_last=channels_last,
            activation=Activation.from_spec(attrs),
        )

    def channels_first(self, tensor: Tensor) -> Tensor:
        """Views one of the user's tensors with its axes as the peers order them."""
        return tensor.movedim(-1, 1) if self.channels_last else tensor
