"""`optimize`, `report` and `restore` for Paddle."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, TypeVar

import paddle
from paddle import Tensor, nn
from paddle.nn.utils.spectral_norm_hook import SpectralNorm
from paddle.nn.utils.weight_norm_hook import WeightNorm

from opsmith._layers import Module, layers, promises
from opsmith._layers.folding import Recorder, Statistics, Step
from opsmith._layers.models import Framework
from opsmith._layers.reports import Report
from opsmith.paddle import _calls, _steps
from opsmith.paddle._modules import LAYER_CLASSES, Promise

Model = TypeVar("Model", bound=nn.Layer)


class Frozen(layers.Frozen, nn.Layer):
    def _state_dict_impl(self, *args: Any, **kwargs: Any) -> Any:
        """`set_state_dict` reaches a sublayer only through this, and with no hook."""
        if not (args[4] if len(args) > 4 else kwargs.get("use_hook", True)):
            self._opsmith_revision.number += 1
        return super()._state_dict_impl(*args, **kwargs)


class FoldedActivation(promises.Follower):
    _opsmith_promise_class = Promise


class FoldedNorm(FoldedActivation, Frozen):
    def _statistics(self: Module) -> Statistics:
        tensors = self._mean, self._variance, self.weight, self.bias
        return Statistics.of(tensors, self._epsilon)


class FoldingSequential(nn.Sequential):
    def forward(self, input: Any) -> Any:
        if not _calls.is_eager():
            return nn.Sequential.forward(self, input)
        return layers.run_sequence(self._sub_layers.values(), input)


class PromiseScope(nn.Layer):
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Starts again, with less folded, if a promise was used or has escaped."""
        while True:
            with promises.Scope() as scope:
                try:
                    result = super().__call__(*args, **kwargs)
                except Exception:
                    # If a promise caused this, the traceback still holds it.
                    if not _give_up(scope):
                        raise
                    continue
            if not _give_up(scope):
                return result


def _give_up(scope: promises.Scope) -> bool:
    survivors = scope.survivors()
    for promise in survivors:
        promise.claim.give_up()
    return bool(survivors)


class _Paddle(Framework):
    module_class, sequential_class = nn.Layer, nn.Sequential
    layer_classes = LAYER_CLASSES
    weight_hook_classes = WeightNorm, SpectralNorm
    frozen_mixin, sequence_mixin, scope_mixin = Frozen, FoldingSequential, PromiseScope

    def named_modules(self, model: Module) -> list[tuple[str, Module]]:
        return list(model.named_sublayers(include_self=True))

    def sequence_of(self, sequential: Module) -> list[Module]:
        return list(sequential._sub_layers.values())

    def step_of(self, layer: Module, module: Module) -> Step | None:
        return _steps.step_of(layer, module)

    def step_mixin(self, step: Step) -> type:
        return FoldedNorm if step.is_norm else FoldedActivation

    def recording(self, recorder: Recorder) -> AbstractContextManager[object]:
        # Nothing can observe a call of one of Paddle's functions.
        return nullcontext()

    def watch(self, module: Module, hook: Any) -> Any:
        return module.register_forward_post_hook(hook)

    @contextmanager
    def leaving_no_trace(self) -> Iterator[None]:
        state = paddle.get_rng_state()
        try:
            with paddle.no_grad():
                yield
        finally:
            paddle.set_rng_state(state)

    def copy_input(self, value: Any) -> Any:
        return value.clone() if isinstance(value, Tensor) else value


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
