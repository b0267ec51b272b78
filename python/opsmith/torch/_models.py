"""`optimize`, `report` and `restore` for PyTorch."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

import torch
from torch import Tensor, nn
from torch.nn.modules.lazy import LazyModuleMixin
from torch.nn.utils.prune import BasePruningMethod
from torch.nn.utils.spectral_norm import SpectralNorm
from torch.nn.utils.weight_norm import WeightNorm
from torch.overrides import TorchFunctionMode

from opsmith._layers import Module, layers
from opsmith._layers.classes import overrides
from opsmith._layers.folding import Step
from opsmith._layers.models import Framework
from opsmith._layers.recording import Recorder
from opsmith._layers.reports import Report
from opsmith.torch import _promises
from opsmith.torch._activations import activation_of_call, activation_of_module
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


class PromiseScope(Scriptable):
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if torch.compiler.is_compiling():
            return super().__call__(*args, **kwargs)
        with _promises.scope():
            return super().__call__(*args, **kwargs)


class _ActivationWatcher(TorchFunctionMode):
    def __init__(self, recorder: Recorder):
        super().__init__()
        self.recorder = recorder

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: Sequence[type],
        args: Sequence[Any] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        result = func(*args, **(kwargs or {}))
        activation, _ = activation_of_call(func, args, kwargs or {})
        if activation:
            self.recorder.note_step(Step(None, False, activation), args[0], result)
        return result


class _PyTorch(Framework):
    tensor_class, module_class, sequential_class = Tensor, nn.Module, nn.Sequential
    layer_classes = LAYER_CLASSES
    weight_hook_classes = WeightNorm, SpectralNorm, BasePruningMethod
    frozen_mixin, sequence_mixin, scope_mixin = Frozen, FoldingSequential, PromiseScope
    promise_copies_input = True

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
    def recording(
        self, recorder: Recorder, hooks: Mapping[Module, Any]
    ) -> Iterator[None]:
        with _ActivationWatcher(recorder), ExitStack() as stack:
            for module, hook in hooks.items():
                if not isinstance(module, torch.jit.ScriptModule):
                    stack.enter_context(module.register_forward_hook(hook))
            yield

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
        freeze: Packs the weights, and folds batch norms and activations. The model
            must be in eval mode, and cannot be trained afterwards.
        example_inputs: The arguments of one call: a tuple, a dict or one tensor. Their
            kernels are compiled now, and they show what to fold outside a Sequential.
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
