"""`optimize`, `report` and `restore`, for either framework."""

from __future__ import annotations

import inspect
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any

from opsmith._core import Error, wait
from opsmith._layers import Module, classes
from opsmith._layers.arguments import check_math
from opsmith._layers.convolutions import ConvolutionRunner
from opsmith._layers.folding import chain_of
from opsmith._layers.frozen import FrozenLayer, SkipsWeightHooks
from opsmith._layers.layers import ConvolutionLayer, Layer, note_reason
from opsmith._layers.reports import UNREACHED, Entry, Report, describe_layer


class Framework(ABC):
    tensor_class: type[Any]
    module_class: type
    sequential_class: type
    #: From each stock layer to ours.
    layer_classes: Mapping[type, type]
    convolutions: ConvolutionRunner

    #: The mixins of a frozen model. The first goes on the root, layers and norms.
    frozen_mixin: type
    sequence_mixin: type

    @abstractmethod
    def named_modules(self, model: Module) -> list[tuple[str, Module]]:
        """Lists each module once, the model itself included."""

    @abstractmethod
    def sequence_of(self, sequential: Module) -> list[Module]: ...

    @abstractmethod
    def leaving_no_trace(self) -> AbstractContextManager[object]:
        """Turns gradients off, and puts the random state back afterwards."""

    def obstacle(self, layer: Module) -> str | None:
        """Says why a layer cannot be swapped."""
        return None

    def optimize(
        self,
        model: Module,
        freeze: bool,
        example_inputs: Any,
        dynamic: bool,
        math: str | None,
    ) -> None:
        modules = self._modules(model)
        if math is not None:
            check_math(math)
        if freeze and model.training:
            raise Error(
                "freeze is True, but the model is in training mode. "
                "Call model.eval() first."
            )
        self.restore(model)
        layers = [m for m in modules if self._stock_class(m) and not self.obstacle(m)]
        for layer in layers:
            self._swap(layer)
            classes.remember(layer, dynamic=dynamic, math=math)
        if freeze:
            self._freeze(model, [m for m in layers if isinstance(m, ConvolutionLayer)])

        training = {layer for layer in layers if layer.training}
        with self._trial(model):
            if example_inputs is not None:
                self._run_example(model, example_inputs)
            for layer in layers if dynamic else ():
                runner, reason = layer._opsmith_runner, layer._opsmith_reason
                if reason != UNREACHED and runner.standing_reason(layer) is None:
                    runner.warm_up(layer, layer in training and not freeze)
        if freeze and example_inputs is not None:
            # LLVM would otherwise compete with the first calls for the cores.
            wait()

    def restore(self, model: Module) -> None:
        for module in self._modules(model):
            classes.revert(module)

    def report(self, model: Module) -> Report:
        self._modules(model)
        named = self.named_modules(model)
        names = {module: name for name, module in named}
        report = Report()
        for name, module in named:
            kind = classes.original_class(module).__name__
            if isinstance(module, Layer):
                report.append(Entry(name, kind, *describe_layer(module, names)))
            elif self._stock_class(module):
                reason = self.obstacle(module) or "optimize has not been called"
                report.append(Entry(name, kind, "skipped", reason))
        return report

    def _modules(self, model: Module) -> list[Module]:
        if not isinstance(model, self.module_class):
            raise Error(
                f"the model is a {type(model).__name__}, "
                f"but must be a {self.module_class.__name__}"
            )
        return [module for _, module in self.named_modules(model)]

    def _stock_class(self, module: Module) -> type | None:
        return next((c for c in self.layer_classes if isinstance(module, c)), None)

    def _our_class(self, layer: Module) -> type:
        stock = self._stock_class(layer)
        assert stock is not None
        return self.layer_classes[stock]

    def _swap(self, layer: Module) -> None:
        stock, ours = self._stock_class(layer), self._our_class(layer)
        assert stock is not None
        classes.extend(layer, ours)
        # This guess is only for the report. A call that reaches us corrects it.
        has_conv_forward = classes.overrides(layer, stock, "_conv_forward")
        for name in classes.KERNEL_METHODS:
            is_overridden = classes.overrides(layer, ours, name)
            if is_overridden and not _seems_to_reach(
                getattr(layer, name), has_conv_forward
            ):
                note_reason(layer, UNREACHED)

    @contextmanager
    def _trial(self, model: Module) -> Iterator[None]:
        """Lets the model run without changing its statistics."""
        training = [module for module in self._modules(model) if module.training]
        with ExitStack() as stack:
            stack.enter_context(self.leaving_no_trace())
            for module in training:
                module.training = False
                stack.callback(setattr, module, "training", True)
            yield

    def _run_example(self, model: Module, inputs: Any) -> None:
        if isinstance(inputs, Mapping):
            model(**self._copy(dict(inputs)))
        else:
            values = inputs if isinstance(inputs, tuple | list) else (inputs,)
            model(*map(self._copy, values))

    def _copy(self, value: Any) -> Any:
        """Copies the tensors, which the model may overwrite."""
        if type(value) is dict:
            return {name: self._copy(item) for name, item in value.items()}
        if type(value) in (tuple, list):
            return type(value)(map(self._copy, value))
        return value.clone() if isinstance(value, self.tensor_class) else value

    def _freeze(self, model: Module, layers: Iterable[Module]) -> None:
        runner, states = self.convolutions, {}
        for layer in layers:
            methods = *classes.KERNEL_METHODS, "__call__"
            has_own_call = classes.overrides(layer, self._our_class(layer), *methods)
            states[layer] = FrozenLayer([], has_stock_call=not has_own_call)
        for sequential in filter(self._is_plain_sequence, self._modules(model)):
            self._fold_sequence(sequential, states)

        classes.extend(model, self.frozen_mixin)
        for layer, state in states.items():
            classes.extend(layer, self.frozen_mixin)
            if state.has_stock_call and runner.weight_hooks_of(layer):
                classes.extend(layer, SkipsWeightHooks)
            classes.remember(layer, frozen=state)
            runner.packs_of(layer)

    def _fold_sequence(
        self, sequential: Module, states: Mapping[Module, FrozenLayer]
    ) -> None:
        """A layer that occurs twice folds the first chain that follows it."""
        members = self.sequence_of(sequential)
        for position, layer in enumerate(members, 1):
            state = states.get(layer)
            if state is None or not state.has_stock_call:
                continue
            if not state.followers:
                later, follower_of = members[position:], self.convolutions.follower_of
                for follower in chain_of(layer, later, follower_of):
                    state.followers.append(follower.module)
                    if follower.is_norm:
                        classes.extend(follower.module, self.frozen_mixin)
            if state.followers:
                classes.extend(sequential, self.sequence_mixin)

    def _is_plain_sequence(self, module: Module) -> bool:
        stock = self.sequential_class
        return isinstance(module, stock) and not classes.overrides(
            module, stock, "forward", "__iter__"
        )


def _seems_to_reach(method: Any, has_conv_forward: bool) -> bool:
    """Whether a user's override names a way to our kernel."""
    code = getattr(inspect.unwrap(method), "__code__", None)
    names = code.co_names if code else ()
    # `nn.Conv2d.forward(self, x)` reaches us only through `_conv_forward`.
    reaches_forward = "forward" in names and ("super" in names or has_conv_forward)
    return reaches_forward or "_conv_forward" in names
