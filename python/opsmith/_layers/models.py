"""`optimize`, `report` and `restore`, for either framework."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any

from opsmith._core import Error
from opsmith._layers import Module, classes
from opsmith._layers.folding import Step, chain_in_sequence
from opsmith._layers.layers import ConvolutionLayer, FrozenState, Layer, Revision
from opsmith._layers.reports import Entry, Report, describe_layer


class Framework(ABC):
    tensor_class: type[Any]
    module_class: type
    sequential_class: type
    #: From each stock layer to ours.
    layer_classes: Mapping[type, type]
    #: Of the hooks that only recompute a weight.
    weight_hook_classes: tuple[type, ...]

    #: The mixins of a frozen model. The first goes on the root, layers and norms.
    frozen_mixin: type
    sequence_mixin: type

    @abstractmethod
    def named_modules(self, model: Module) -> list[tuple[str, Module]]:
        """Lists each module once, the model itself included."""

    @abstractmethod
    def sequence_of(self, sequential: Module) -> list[Module]: ...

    @abstractmethod
    def step_of(self, layer: Module, module: Module) -> Step | None:
        """Says what `module` does to the result of `layer`, if a kernel can do it."""

    @abstractmethod
    def leaving_no_trace(self) -> AbstractContextManager[object]:
        """Turns gradients off, and puts the random state back afterwards."""

    def obstacle(self, module: Module, stock: type) -> str | None:
        """Says why a layer cannot be swapped."""
        for method in ("forward", "_conv_forward", "__call__"):
            if classes.overrides(module, stock, method):
                return f"it overrides {method}"
        return None

    def optimize(
        self, model: Module, freeze: bool, example_inputs: Any, dynamic: bool
    ) -> None:
        modules = self._modules(model)
        if freeze and model.training:
            raise Error(
                "freeze is True, but the model is in training mode. "
                "Call model.eval() first."
            )
        self.restore(model)
        swaps = {m: ours for m in modules if (ours := self._replacement(m))}
        for module, ours in swaps.items():
            classes.extend(module, ours)
            classes.remember(module, dynamic=dynamic)
        frozen = self._freeze(model, swaps) if freeze else ()
        training = {layer for layer in swaps if layer.training}
        with self._trial(model):
            for layer in frozen:
                layer._packs()
            if example_inputs is not None:
                self._run_example(model, example_inputs)
            for layer in swaps if dynamic else ():
                if layer._standing_reason() is None:
                    layer._warm_up(with_gradients=layer in training and not freeze)

    def restore(self, model: Module) -> None:
        for module in self._modules(model):
            if frozen := vars(module).get("_opsmith_frozen"):
                _put_hooks_back(module, frozen)
            classes.revert(module)

    def report(self, model: Module) -> Report:
        self._modules(model)
        named = self.named_modules(model)
        names = {module: name for name, module in named}
        report = Report()
        for name, module in named:
            kind = classes.original_class(module).__name__
            if isinstance(module, Layer) and not self._obstacle_of(module):
                report.append(Entry(name, kind, *describe_layer(module, names)))
            elif self._stock_class(module):
                reason = self._obstacle_of(module) or "optimize has not been called"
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

    def _obstacle_of(self, module: Module) -> str | None:
        stock = self._stock_class(module)
        if stock is None:
            return None
        is_ours = isinstance(module, Layer)
        return self.obstacle(module, self.layer_classes[stock] if is_ours else stock)

    def _replacement(self, module: Module) -> type | None:
        stock = self._stock_class(module)
        if stock is None or self._obstacle_of(module):
            return None
        return self.layer_classes[stock]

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

    def _freeze(self, model: Module, layers: Iterable[Module]) -> Iterable[Module]:
        """Returns those of the layers that it has frozen."""
        revision = Revision()
        states = {
            layer: FrozenState(revision)
            for layer in layers
            if isinstance(layer, ConvolutionLayer) and self._owns_weights(layer)
        }
        # One that copies itself, as a GraphModule does, may rely on its exact class.
        parts = [*states] if hasattr(type(model), "__deepcopy__") else [model, *states]
        for sequential in filter(self._is_plain_sequence, self._modules(model)):
            members = self.sequence_of(sequential)
            for position, layer in enumerate(members, 1):
                if layer in states and not states[layer].chain:
                    chain = chain_in_sequence(layer, members[position:], self.step_of)
                    states[layer].chain = chain
                    parts += [step.module for step in chain if step.is_norm]
                    if chain:
                        classes.extend(sequential, self.sequence_mixin)
        for layer, state in states.items():
            _take_hooks(layer, state, self.weight_hook_classes)
            classes.remember(layer, frozen=state)
        for module in parts:
            classes.extend(module, self.frozen_mixin)
            classes.remember(module, revision=revision)
        return states

    def _owns_weights(self, layer: Module) -> bool:
        """Other code may assign a plain attribute for each call, so none is packed."""
        hooks = layer._forward_pre_hooks.values()
        return any(isinstance(hook, self.weight_hook_classes) for hook in hooks) or all(
            hasattr(layer, name) and vars(layer).get(name) is None
            for name in ("weight", "bias")
        )

    def _is_plain_sequence(self, module: Module) -> bool:
        stock = self.sequential_class
        return isinstance(module, stock) and not classes.overrides(
            module, stock, "forward", "__iter__"
        )


def _take_hooks(layer: Module, state: FrozenState, kinds: tuple[type, ...]) -> None:
    hooks = layer._forward_pre_hooks
    state.hook_order = list(hooks)
    for key in state.hook_order:
        if isinstance(hooks[key], kinds):
            state.baked_hooks[key] = hooks.pop(key)


def _put_hooks_back(layer: Module, state: FrozenState) -> None:
    hooks = layer._forward_pre_hooks
    hooks.update(state.baked_hooks)
    for key in reversed(state.hook_order):
        if key in hooks:
            hooks.move_to_end(key, last=False)
