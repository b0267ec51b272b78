"""The steps after a convolution that its kernel can take over, and finding them."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from opsmith._layers import Module, Tensor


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


class Step(NamedTuple):
    """A batch norm, an activation, or a module that does both."""

    #: None for a call of a function.
    module: Module | None
    is_norm: bool = False
    activation: Activation | None = None


#: At most a norm and then an activation.
Chain = tuple[Step, ...]
#: Says what a module does to a layer's result, or None if that cannot be folded.
StepOf = Callable[[Module, Module], Step | None]


class Statistics(NamedTuple):
    mean: Tensor
    variance: Tensor
    weight: Tensor | None
    bias: Tensor | None
    epsilon: float

    @staticmethod
    def of(tensors: Iterable[Tensor | None], epsilon: float) -> Statistics:
        mean, variance, weight, bias = (t if t is None else t.detach() for t in tensors)
        return Statistics(mean, variance, weight, bias, epsilon)


def can_follow(chain: Sequence[Step], step: Step) -> bool:
    return not chain or (chain[-1].activation is None and not step.is_norm)


def epilogue_of(chain: Chain) -> dict[str, Any]:
    activation = chain[-1].activation if chain else None
    return activation._asdict() if activation else {}


def fold_norm(
    weight: Tensor, bias: Tensor | None, transposed: bool, groups: int, norm: Statistics
) -> tuple[Tensor, Tensor] | None:
    """Returns the weights that give the normalised result, if finite ones do."""
    if norm.mean.dtype != weight.dtype or norm.mean.device != weight.device:
        return None
    scale = (norm.variance.double() + norm.epsilon) ** -0.5
    if norm.weight is not None:
        scale = scale * norm.weight.double()
    shift = -norm.mean.double() if bias is None else bias.double() - norm.mean.double()
    shift = shift * scale
    if norm.bias is not None:
        shift = shift + norm.bias.double()

    first, second = weight.shape[:2]
    blocks = [groups, first // groups, second] if transposed else [1, 1, first]
    scaled = weight.double().reshape([*blocks, -1])
    scaled = scaled * scale.reshape([blocks[0], 1, blocks[2], 1])
    folded = scaled.reshape(weight.shape).to(weight.dtype), shift.to(weight.dtype)
    return folded if all(tensor.isfinite().all() for tensor in folded) else None


def chain_in_sequence(layer: Module, later: Iterable[Module], step_of: StepOf) -> Chain:
    chain: Chain = ()
    for module in later:
        step = step_of(layer, module)
        if step is None or not can_follow(chain, step):
            break
        chain += (step,)
    return chain
