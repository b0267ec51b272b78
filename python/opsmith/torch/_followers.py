"""PyTorch's batch norms and activations that a kernel can apply."""

from __future__ import annotations

from collections.abc import Callable

from torch import nn

from opsmith._layers import Module
from opsmith._layers.folding import Activation, Follower, clip, is_stock, leaky_relu


def _gelu(approximate: str) -> Activation | None:
    name = {"none": "gelu_erf", "tanh": "gelu_tanh"}.get(approximate)
    return Activation(name) if name else None


_ACTIVATIONS: dict[type, Callable[[Module], Activation | None]] = {
    nn.ReLU: lambda _: Activation("relu"),
    nn.LeakyReLU: lambda module: leaky_relu(module.negative_slope),
    # ReLU6 is a subclass.
    nn.Hardtanh: lambda module: clip(module.min_val, module.max_val),
    nn.Sigmoid: lambda _: Activation("sigmoid"),
    nn.Tanh: lambda _: Activation("tanh"),
    nn.GELU: lambda module: _gelu(module.approximate),
    nn.SiLU: lambda _: Activation("swish"),
    nn.Mish: lambda _: Activation("mish"),
    nn.Hardswish: lambda _: Activation("hard_swish"),
    nn.Hardsigmoid: lambda _: Activation("hard_sigmoid"),
}


def follower_of(layer: Module, module: Module) -> Follower | None:
    for stock, describe in _ACTIVATIONS.items():
        if is_stock(module, stock):
            activation = describe(module)
            return activation and Follower(module, False, activation)
    norm = (nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d)[len(layer.kernel_size) - 1]
    if (
        (is_stock(module, norm) or is_stock(module, nn.SyncBatchNorm))
        and module.running_mean is not None
        and module.running_var is not None
    ):
        return Follower(module, is_norm=True)
    return None
