"""A convolution's attributes, reduced to what every peer understands."""

from __future__ import annotations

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
    def from_spec(op: str, attrs: dict, axes: int) -> Convolution:
        algorithm = attrs.get("padding_algorithm") or "EXPLICIT"
        if attrs.get("output_size") or algorithm.upper() != "EXPLICIT":
            raise ValueError("the peers need plain `paddings` and `output_padding`")
        pads = per_axis(attrs, "paddings", 0, axes)
        begin, end = (pads, pads) if len(pads) == axes else (pads[::2], pads[1::2])
        added = per_axis(attrs, "output_padding", 0, axes)
        return Convolution(
            strides=per_axis(attrs, "strides", 1, axes),
            dilations=per_axis(attrs, "dilations", 1, axes),
            pad_begin=begin,
            pad_end=[pad - extra for pad, extra in zip(end, added, strict=True)],
            groups=attrs.get("groups", 1),
            transposed="transpose" in op,
            channels_last=attrs.get("data_format", "").upper().endswith("C"),
            activation=Activation.from_spec(attrs),
        )

    def channels_first(self, tensor: Tensor) -> Tensor:
        """Views one of the user's tensors with its axes as the peers order them."""
        return tensor.movedim(-1, 1) if self.channels_last else tensor
