"""The bases of both frameworks' layers.

A user's subclass may define any name, so ours on a layer all start with `_opsmith_`,
and the logic is in a separate object, the layer's runner.
"""

from __future__ import annotations

import inspect
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar

from opsmith._layers import Module
from opsmith._layers.arguments import check_math
from opsmith._layers.classes import remember

if TYPE_CHECKING:
    from opsmith._layers.frozen import FrozenLayer


class Runner(ABC):
    """Runs the layers of one kind in one framework. It has no state."""

    @abstractmethod
    def standing_reason(self, layer: Module) -> str | None:
        """Says why every call will be left to the stock op, if that is known."""

    @abstractmethod
    def warm_up(self, layer: Module, with_gradients: bool) -> None:
        """Runs the layer on a small input, to compile the kernels for any size."""


class Layer:
    """The base of every layer that has a kernel."""

    _opsmith_runner: ClassVar[Runner]
    _opsmith_dynamic = False
    #: Why the last call was left to the stock op, if it was.
    _opsmith_reason: str | None = None


def note_reason(layer: Layer, reason: str | None) -> None:
    if reason != layer._opsmith_reason:
        remember(layer, reason=reason)


class ConvolutionLayer(Layer):
    _opsmith_frozen: FrozenLayer | None = None
    #: What `optimize` was given. It overrides the layer's own until `restore`.
    _opsmith_math: str | None = None
    #: What the constructor was given. It lacks our prefix, so `restore` leaves it.
    _own_opsmith_math = "default"

    def __init__(self, *args: Any, math: str = "default", **kwargs: Any):
        """Takes the stock layer's arguments, and `math` as in a spec's options."""
        check_math(math)
        super().__init__(*args, **kwargs)
        self._own_opsmith_math = math


def math_of(layer: ConvolutionLayer) -> str:
    return layer._opsmith_math or layer._own_opsmith_math


def show_constructor(ours: Any, stock: Any) -> None:
    """Gives our class the stock signature and `math`, as `skip_init` inspects that."""

    def construct(self: ConvolutionLayer, *args: Any, **kwargs: Any) -> None:
        ConvolutionLayer.__init__(self, *args, **kwargs)

    signature = inspect.signature(stock.__init__)
    math = inspect.signature(ConvolutionLayer.__init__).parameters["math"]
    parameters = [*signature.parameters.values(), math]
    vars(construct)["__signature__"] = signature.replace(parameters=parameters)
    construct.__doc__ = ConvolutionLayer.__init__.__doc__
    ours.__init__ = construct
