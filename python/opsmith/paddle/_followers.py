"""Paddle's batch norms and activations that a kernel can apply."""

from __future__ import annotations

from collections.abc import Callable

from paddle import nn

from opsmith._layers import Module
from opsmith._layers.folding import Activation, Follower, clip, is_stock, leaky_relu

_GELUS = {False: "gelu_erf", "none": "gelu_erf", True: "gelu_tanh", "tanh": "gelu_tanh"}
_ACTIVATIONS: dict[type, Callable[[Module], Activation | None]] = {
    nn.ReLU: lambda _: Activation("relu"),
    nn.LeakyReLU: lambda layer: leaky_relu(layer._negative_slope),
    nn.Hardtanh: lambda layer: clip(layer._min, layer._max),
    nn.ReLU6: lambda _: Activation("relu6"),
    nn.Sigmoid: lambda _: Activation("sigmoid"),
    nn.Tanh: lambda _: Activation("tanh"),
    nn.GELU: lambda layer: Activation(_GELUS[layer._approximate]),
    nn.Silu: lambda _: Activation("swish"),
    nn.Swish: lambda _: Activation("swish"),
    nn.Mish: lambda _: Activation("mish"),
    nn.Hardswish: lambda _: Activation("hard_swish"),
    nn.Hardsigmoid: lambda _: Activation("hard_sigmoid"),
}

#: By the `act` of `BatchNorm`, which takes the defaults of Paddle's legacy ops.
_NORM_ACTIVATIONS: dict[str | None, Activation | None] = {
    None: None,
    "hard_sigmoid": Activation("hard_sigmoid", 0.2, 0.5),
    **{
        name: Activation(name)
        for name in (
            "relu",
            "relu6",
            "sigmoid",
            "tanh",
            "gelu",
            "swish",
            "mish",
            "hard_swish",
        )
    },
}


def follower_of(layer: Module, module: Module) -> Follower | None:
    for stock, describe in _ACTIVATIONS.items():
        if is_stock(module, stock):
            activation = describe(module)
            return activation and Follower(module, False, activation)

    dims, act = len(layer._stride), None
    if is_stock(module, nn.BatchNorm):
        layout, act = module._data_layout, module._act
        uses_batch = module._trainable_statistics and not module._use_global_stats
    elif is_stock(module, (nn.BatchNorm1D, nn.BatchNorm2D, nn.BatchNorm3D)[dims - 1]):
        layout, uses_batch = module._data_format, module._use_global_stats is False
    else:
        return None
    if (
        uses_batch
        or act not in _NORM_ACTIVATIONS
        or layout.startswith("NC") != layer._data_format.startswith("NC")
    ):
        return None
    return Follower(module, True, _NORM_ACTIVATIONS[act])
