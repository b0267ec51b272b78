"""`optimize`, `report` and `restore` for PyTorch."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import torch
from torch import Tensor, nn
from torch.nn.modules.lazy import LazyModuleMixin
from torch.nn.utils.prune import BasePruningMethod
from torch.nn.utils.spectral_norm import SpectralNorm
from torch.nn.utils.weight_norm import WeightNorm

from opsmith._layers import Module, layers
from opsmith._layers.classes import overrides
from opsmith._layers.folding import Step
from opsmith._layers.models import Framework
from opsmith._layers.reports import Report
from opsmith.torch._activations import activation_of_module
from opsmith.torch._modules import LAYER_CLASSES, Scriptable

Model = TypeVar("Model", bound=nn.Module)


class Frozen(layers.Frozen, Scriptable):
    def _load_from_state_dict(self, *args: Any, **kwargs: Any) -> None:
        self._opsmith_revision.number += 1
        super()._load_from_state_dict(*args, **kwargs)


class FoldingSequential(Scriptable):
    def forward(self: Module, input: Any) -> Any:
        if torch.compiler.is_compiling():
            return nn.Sequential.forward(self, input)  # type: ignore[no-untyped-call]
        return layers.run_sequence(self, input)


class _PyTorch(Framework):
    tensor_class, module_class, sequential_class = Tensor, nn.Module, nn.Sequential
    layer_classes = LAYER_CLASSES
    weight_hook_classes = WeightNorm, SpectralNorm, BasePruningMethod
    frozen_mixin, sequence_mixin = Frozen, FoldingSequential

    def named_modules(self, model: Module) -> list[tuple[str, Module]]:
        return list(model.named_modules())

    def sequence_of(self, sequential: Module) -> list[Module]:
        return list(sequential)

    def obstacle(self, module: Module, stock: type) -> str | None:
        if isinstance(module, LazyModuleMixin):
            return "it is lazy, and has not run yet"
        return super().obstacle(module, stock)

    def step_of(self, layer: Module, module: Module) -> Step | None:
        if activation := activation_of_module(module):
            return Step(module, False, activation)
        if not isinstance(layer, nn.modules.conv._ConvNd):
            return None
        norm = (nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d)[len(layer.stride) - 1]
        if (
            isinstance(module, norm | nn.SyncBatchNorm)
            and not overrides(module, _stock_norm(module, norm), "forward", "__call__")
            and module.running_mean is not None
            and module.num_features == layer.out_channels
        ):
            return Step(module, is_norm=True)
        return None

    @contextmanager
    def leaving_no_trace(self) -> Iterator[None]:
        with (
            torch.random.fork_rng(devices=[]),
            torch.inference_mode(False),
            torch.no_grad(),
        ):
            yield


def _stock_norm(module: Module, norm: type) -> type:
    return nn.SyncBatchNorm if isinstance(module, nn.SyncBatchNorm) else norm


_PYTORCH = _PyTorch()


def optimize(
    model: Model,
    *,
    freeze: bool = False,
    example_inputs: Any = None,
    dynamic: bool = False,
) -> Model:
    """Moves the model's convolutions and unpooling to our kernels, in place.

    Args:
        freeze: Packs the weights, and folds the batch norms and activations in each
            Sequential. The model must be in eval mode, and can no longer be trained.
        example_inputs: The arguments of one call: a tuple, a dict or one tensor. Their
            kernels are compiled now.
        dynamic: Compiles kernels for any batch and image size now, and none later.
    """
    _PYTORCH.optimize(model, freeze, example_inputs, dynamic)
    return model


def report(model: nn.Module) -> Report:
    """Lists each convolution and unpooling layer, with what runs it and why."""
    return _PYTORCH.report(model)


def restore(model: Model) -> Model:
    """Undoes `optimize`, in place."""
    _PYTORCH.restore(model)
    return model
