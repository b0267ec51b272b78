"""`optimize`, `report` and `restore` for Paddle."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import paddle
from paddle import Tensor, nn

from opsmith._layers import Module, frozen, released
from opsmith._layers.models import Framework
from opsmith._layers.reports import Report
from opsmith.paddle import _calls
from opsmith.paddle._modules import LAYER_CLASSES, Disguised
from opsmith.paddle._runners import CONVOLUTIONS

Model = TypeVar("Model", bound=nn.Layer)


class Frozen(frozen.Frozen, Disguised):
    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        released.upgrade(self)

    def _state_dict_impl(self, *args: Any, **kwargs: Any) -> Any:
        """`set_state_dict` reaches a sublayer only through this, and with no hook."""
        if not (args[4] if len(args) > 4 else kwargs.get("use_hook", True)):
            frozen.note_load(self)
        return super()._state_dict_impl(*args, **kwargs)


class FoldingSequential(nn.Sequential):
    def forward(self, input: Any) -> Any:
        if not _calls.is_eager():
            return nn.Sequential.forward(self, input)
        return frozen.run_sequence(self._sub_layers.values(), input)


class _Paddle(Framework):
    tensor_class, module_class, sequential_class = Tensor, nn.Layer, nn.Sequential
    layer_classes, convolutions = LAYER_CLASSES, CONVOLUTIONS
    frozen_mixin, sequence_mixin = Frozen, FoldingSequential

    def named_modules(self, model: Module) -> list[tuple[str, Module]]:
        return list(model.named_sublayers(include_self=True))

    def sequence_of(self, sequential: Module) -> list[Module]:
        return list(sequential._sub_layers.values())

    @contextmanager
    def leaving_no_trace(self) -> Iterator[None]:
        state = paddle.get_rng_state()
        try:
            with paddle.no_grad():
                yield
        finally:
            paddle.set_rng_state(state)


_PADDLE = _Paddle()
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
    _PADDLE.optimize(model, freeze, example_inputs, dynamic, math)
    return model


def report(model: nn.Layer) -> Report:
    """Lists each convolution and unpooling layer, with what runs it and why."""
    return _PADDLE.report(model)


def restore(model: Model) -> Model:
    """Undoes `optimize`, in place."""
    _PADDLE.restore(model)
    return model
