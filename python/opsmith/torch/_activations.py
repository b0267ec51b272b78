"""PyTorch's activation modules that a kernel can apply."""

from __future__ import annotations

from collections.abc import Callable

from torch import nn

from opsmith._layers import Module
from opsmith._layers.classes import overrides
from opsmith._layers.folding import Activation, clip, leaky_relu

_GELUS = {"none": Activation("gelu_erf"), "tanh": Activation("gelu_tanh")}
_ACTIVATIONS: dict[type, Callable[[Module], Activation | None]] = {
    nn.ReLU: lambda _: Activation("relu"),
    nn.LeakyReLU: lambda module: leaky_relu(module.negative_slope),
    # ReLU6 is one of these.
    nn.Hardtanh: lambda module: clip(module.min_val, module.max_val),
    nn.Sigmoid: lambda _: Activation("sigmoid"),
    nn.Tanh: lambda _: Activation("tanh"),
    nn.GELU: lambda module: _GELUS.get(module.approximate),
    nn.SiLU: lambda _: Activation("swish"),
    nn.Mish: lambda _: Activation("mish"),
    nn.Hardswish: lambda _: Activation("hard_swish"),
    nn.Hardsigmoid: lambda _: Activation("hard_sigmoid"),
}


def activation_of_module(module: nn.Module) -> Activation | None:
    for stock, describe in _ACTIVATIONS.items():
        if isinstance(module, stock):
            is_changed = overrides(module, stock, "forward", "__call__")
            return None if is_changed else describe(module)
    return None
