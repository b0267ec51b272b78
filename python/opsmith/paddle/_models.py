"""`optimize`, `report` and `restore` for Paddle."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

import paddle
from paddle import Tensor, nn
from paddle.nn.utils.spectral_norm_hook import SpectralNorm
from paddle.nn.utils.weight_norm_hook import WeightNorm

from opsmith._layers import Module, layers
from opsmith._layers.folding import Step
from opsmith._layers.models import Framework
from opsmith._layers.recording import Recorder
from opsmith._layers.reports import Report
from opsmith.paddle import _calls, _steps
from opsmith.paddle._modules import LAYER_CLASSES
from opsmith.paddle._promises import PromiseScope

Model = TypeVar("Model", bound=nn.Layer)


class Frozen(layers.Frozen, nn.Layer):
    def _state_dict_impl(self, *args: Any, **kwargs: Any) -> Any:
        """`set_state_dict` reaches a sublayer only through this, and with no hook."""
        if not (args[4] if len(args) > 4 else kwargs.get("use_hook", True)):
            self._opsmith_revision.number += 1
        return super()._state_dict_impl(*args, **kwargs)

    def astype(self, dtype: Any = None) -> Any:
        """This conversion alone does not go through `_apply`."""
        self._opsmith_revision.number += 1
        return super().astype(dtype)


class FoldingSequential(nn.Sequential):
    def forward(self, input: Any) -> Any:
        if not _calls.is_eager():
            return nn.Sequential.forward(self, input)
        return layers.run_sequence(self._sub_layers.values(), input)


class _Paddle(Framework):
    tensor_class, module_class, sequential_class = Tensor, nn.Layer, nn.Sequential
    layer_classes = LAYER_CLASSES
    weight_hook_classes = WeightNorm, SpectralNorm
    frozen_mixin, sequence_mixin, scope_mixin = Frozen, FoldingSequential, PromiseScope
    promise_copies_input = False

    def named_modules(self, model: Module) -> list[tuple[str, Module]]:
        return list(model.named_sublayers(include_self=True))

    def sequence_of(self, sequential: Module) -> list[Module]:
        return list(sequential._sub_layers.values())

    def step_of(self, layer: Module, module: Module) -> Step | None:
        return _steps.step_of(layer, module)

    @contextmanager
    def recording(
        self, recorder: Recorder, hooks: Mapping[Module, Any]
    ) -> Iterator[None]:
        with ExitStack() as stack:
            for module, hook in hooks.items():
                stack.callback(module.register_forward_post_hook(hook).remove)
            yield

    @contextmanager
    def leaving_no_trace(self) -> Iterator[None]:
        state = paddle.get_rng_state()
        try:
            with paddle.no_grad():
                yield
        finally:
            paddle.set_rng_state(state)


_PADDLE = _Paddle()


def optimize(
    model: Model,
    *,
    freeze: bool = False,
    example_inputs: Any = None,
    dynamic: bool = False,
) -> Model:
    """Moves the model's convolutions and unpooling to our kernels, in place.

    Args:
        freeze: Packs the weights, and folds batch norms and activation layers. The
            model must be in eval mode, and cannot be trained afterwards.
        example_inputs: The arguments of one call: a tuple, a dict or one tensor. Their
            kernels are compiled now, and they show what to fold outside a Sequential.
        dynamic: Compiles kernels for any batch and image size now, and none later.
    """
    _PADDLE.optimize(model, freeze, example_inputs, dynamic)
    return model


def report(model: nn.Layer) -> Report:
    """Lists each convolution and unpooling layer, with what runs it and why."""
    return _PADDLE.report(model)


def restore(model: Model) -> Model:
    """Undoes `optimize`, in place."""
    _PADDLE.restore(model)
    return model
