"""`optimize`, `report` and `restore` for PyTorch."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import torch
from torch import Tensor, nn
from torch.nn.modules.lazy import LazyModuleMixin

from opsmith._layers import Module, frozen, released
from opsmith._layers.models import Framework
from opsmith._layers.reports import Report
from opsmith.torch._modules import LAYER_CLASSES, Scriptable
from opsmith.torch._runners import CONVOLUTIONS

Model = TypeVar("Model", bound=nn.Module)


class Frozen(frozen.Frozen, Scriptable):
    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)  # type: ignore[no-untyped-call]
        released.upgrade(self)

    def _load_from_state_dict(self, *args: Any, **kwargs: Any) -> None:
        frozen.note_load(self)
        super()._load_from_state_dict(*args, **kwargs)


class FoldingSequential(Scriptable):
    def forward(self: Module, input: Any) -> Any:
        if torch.compiler.is_compiling():
            return nn.Sequential.forward(self, input)  # type: ignore[no-untyped-call]
        return frozen.run_sequence(self, input)


class _PyTorch(Framework):
    tensor_class, module_class, sequential_class = Tensor, nn.Module, nn.Sequential
    layer_classes, convolutions = LAYER_CLASSES, CONVOLUTIONS
    frozen_mixin, sequence_mixin = Frozen, FoldingSequential

    def named_modules(self, model: Module) -> list[tuple[str, Module]]:
        return list(model.named_modules())

    def sequence_of(self, sequential: Module) -> list[Module]:
        return list(sequential)

    def obstacle(self, layer: Module) -> str | None:
        is_lazy = isinstance(layer, LazyModuleMixin)
        return "it is lazy, and has not run yet" if is_lazy else None

    @contextmanager
    def leaving_no_trace(self) -> Iterator[None]:
        with (
            torch.random.fork_rng(devices=[]),
            torch.inference_mode(False),
            torch.no_grad(),
        ):
            yield


_PYTORCH = _PyTorch()
released.add_retired_names()


def optimize(
    model: Model,
    *,
    freeze: bool = False,
    example_inputs: Any = None,
    dynamic: bool = False,
    math: str | None = None,
) -> Model:
    """Moves the model's convolutions and unpooling to our kernels, in place.

    Args:
        freeze: Packs the weights, and in a Sequential folds batch norms and
            activations. The model must be in eval mode, and cannot be trained.
        example_inputs: The arguments of one call: a tuple, a dict or one tensor. Their
            kernels are compiled now.
        dynamic: Compiles kernels for any batch and image size now, and none later.
        math: "default", "direct" or "tf32", as in a spec's options. With None, each
            layer keeps the one that it was made with.
    """
    _PYTORCH.optimize(model, freeze, example_inputs, dynamic, math)
    return model


def report(model: nn.Module) -> Report:
    """Lists each convolution and unpooling layer, with what runs it and why."""
    return _PYTORCH.report(model)


def restore(model: Model) -> Model:
    """Undoes `optimize`, in place."""
    _PYTORCH.restore(model)
    return model
