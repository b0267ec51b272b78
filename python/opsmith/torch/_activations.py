"""PyTorch's activations that a kernel can apply, as modules and as functions."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as stock

from opsmith._layers.classes import overrides
from opsmith._layers.folding import Activation, clip, leaky_relu


class _Kind(NamedTuple):
    module: type
    #: Of its functions, and of the methods of a tensor.
    name: str
    #: Takes the values of `parameters`.
    describe: Callable[..., Activation | None]
    #: In the functions' order, with their defaults. The module has them by name.
    parameters: Mapping[str, Any] = {}


def _fixed(*fields: Any) -> Callable[[], Activation]:
    return lambda: Activation(*fields)


def _gelu(approximate: str) -> Activation | None:
    name = {"none": "gelu_erf", "tanh": "gelu_tanh"}.get(approximate)
    return Activation(name) if name else None


_KINDS = (
    _Kind(nn.ReLU, "relu", _fixed("relu")),
    _Kind(nn.LeakyReLU, "leaky_relu", leaky_relu, {"negative_slope": 0.01}),
    _Kind(nn.Hardtanh, "hardtanh", clip, {"min_val": -1.0, "max_val": 1.0}),
    _Kind(nn.ReLU6, "relu6", _fixed("clip", 0.0, 6.0)),
    _Kind(nn.Sigmoid, "sigmoid", _fixed("sigmoid")),
    _Kind(nn.Tanh, "tanh", _fixed("tanh")),
    _Kind(nn.GELU, "gelu", _gelu, {"approximate": "none"}),
    _Kind(nn.SiLU, "silu", _fixed("swish")),
    _Kind(nn.Mish, "mish", _fixed("mish")),
    _Kind(nn.Hardswish, "hardswish", _fixed("hard_swish")),
    _Kind(nn.Hardsigmoid, "hardsigmoid", _fixed("hard_sigmoid")),
)

#: Each function with its kind, and whether it always works in place.
_FUNCTIONS = {
    function: (kind, suffix == "_")
    for kind in _KINDS
    for home in (stock, torch, Tensor)
    for suffix in ("", "_")
    if (function := getattr(home, kind.name + suffix, None))
}


def activation_of_module(module: nn.Module) -> Activation | None:
    for kind in _KINDS:
        if isinstance(module, kind.module):
            if overrides(module, kind.module, "forward", "__call__"):
                return None
            return kind.describe(*(getattr(module, name) for name in kind.parameters))
    return None


def activation_of_call(
    function: object, args: Sequence[Any], kwargs: Mapping[str, Any]
) -> tuple[Activation | None, bool]:
    """Returns what the call does to `args[0]`, and whether it does so in place."""
    if function not in _FUNCTIONS or not args or "out" in kwargs:
        return None, False
    kind, is_in_place = _FUNCTIONS[function]
    defaults = {**kind.parameters, "inplace": is_in_place}
    values = defaults | dict(zip(defaults, args[1:], strict=False)) | dict(kwargs)
    activation = kind.describe(*(values[name] for name in kind.parameters))
    return activation, bool(values["inplace"])
