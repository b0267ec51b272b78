"""The modules after a convolution that its kernel can take over."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from opsmith._layers import Module, Tensor
from opsmith._layers.classes import overrides


class Activation(NamedTuple):
    """The fields are a spec's attributes."""

    fuse_activation: str
    fuse_alpha: float = 0.0
    fuse_beta: float = 0.0


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and math.isfinite(value)


def leaky_relu(slope: Any) -> Activation | None:
    return Activation("leaky_relu", slope) if _is_number(slope) else None


def clip(low: Any, high: Any) -> Activation | None:
    is_range = _is_number(low) and _is_number(high) and low < high
    return Activation("clip", low, high) if is_range else None


def is_stock(module: Module, stock: type) -> bool:
    """Whether a call of `module` does just what one of the class `stock` does."""
    return isinstance(module, stock) and not overrides(
        module, stock, "forward", "__call__"
    )


class Follower(NamedTuple):
    """A batch norm, an activation, or a module that does both."""

    module: Module
    is_norm: bool = False
    activation: Activation | None = None


#: At most a norm and then an activation.
Chain = tuple[Follower, ...]
#: Says what a module does to a layer's result, or None if that cannot be folded.
FollowerOf = Callable[[Module, Module], Follower | None]


class Statistics(NamedTuple):
    """A norm's own tensors, which may need gradients."""

    weight: Tensor | None
    bias: Tensor | None
    mean: Tensor
    variance: Tensor
    epsilon: float


def epilogue_of(chain: Chain) -> dict[str, Any]:
    activation = chain[-1].activation if chain else None
    return activation._asdict() if activation else {}


def widen(tensor: Tensor) -> Tensor:
    """The stock ops also compute half precision in float32."""
    return tensor.float() if tensor.element_size() == 2 else tensor


def fold_norm(
    weight: Tensor, bias: Tensor | None, transposed: bool, groups: int, norm: Statistics
) -> tuple[Tensor, Tensor] | None:
    """Returns the weights that give the normalised result, if finite ones do.

    Tensors that do not match are left to the stock ops, which may refuse them.
    """
    first, second = weight.shape[:2]
    channels = second * groups if transposed else first
    for vector in bias, *norm[:4]:
        if vector is not None and (
            vector.dtype != weight.dtype or list(vector.shape) != [channels]
        ):
            return None
    scale = (norm.variance.double() + norm.epsilon) ** -0.5
    if norm.weight is not None:
        scale = scale * norm.weight.double()
    shift = -norm.mean.double() if bias is None else bias.double() - norm.mean.double()
    shift = shift * scale
    if norm.bias is not None:
        shift = shift + norm.bias.double()

    blocks = [groups, first // groups, second] if transposed else [1, 1, first]
    scale = scale.reshape([blocks[0], 1, blocks[2], 1])
    wide = widen(weight).reshape([*blocks, -1])
    scaled = (wide * scale.to(wide.dtype)).reshape(weight.shape)
    folded = scaled.to(weight.dtype), shift.to(weight.dtype)
    # A sum is finite only if all its terms are, and takes one pass over them.
    return folded if all(widen(tensor).sum().isfinite() for tensor in folded) else None


def chain_of(layer: Module, later: Iterable[Module], follower_of: FollowerOf) -> Chain:
    """Returns as many of the `later` modules as the layer's kernel can take over."""
    chain: Chain = ()
    for module in later:
        follower = follower_of(layer, module)
        if follower is None or (chain and (chain[-1].activation or follower.is_norm)):
            break
        chain += (follower,)
    return chain
