"""`optimize`, `report` and `restore`, for either framework."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any

from opsmith._core import Error
from opsmith._layers import Module, classes, promises
from opsmith._layers.folding import Chain, Step, chain_in_sequence
from opsmith._layers.layers import ConvolutionLayer, FrozenState, Layer, Revision
from opsmith._layers.recording import Recorder
from opsmith._layers.reports import Entry, Report, describe_layer

States = Mapping[Module, FrozenState]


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
    scope_mixin: type

    #: Whether a promise keeps a copy of its layer's input.
    promise_copies_input: bool

    @abstractmethod
    def named_modules(self, model: Module) -> list[tuple[str, Module]]:
        """Lists each module once, the model itself included."""

    @abstractmethod
    def sequence_of(self, sequential: Module) -> list[Module]: ...

    @abstractmethod
    def step_of(self, layer: Module, module: Module) -> Step | None:
        """Says what `module` does to the result of `layer`, if a kernel can do it."""

    @abstractmethod
    def recording(
        self, recorder: Recorder, hooks: Mapping[Module, Any]
    ) -> AbstractContextManager[object]:
        """Calls each hook after its module, and shows `recorder` what else it can."""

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
        states = self._find_chains(modules, swaps) if freeze else {}
        if states and example_inputs is not None:
            self._learn_chains(model, states, example_inputs)

        for module, ours in swaps.items():
            classes.extend(module, ours)
            classes.remember(module, dynamic=dynamic)
        if freeze:
            self._freeze(model, states)
        training = {layer for layer in swaps if layer.training}
        with self._trial(model):
            for layer in states:
                layer._packs()
            if example_inputs is not None:
                self._rehearse(model, states, example_inputs)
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

    def _rehearse(self, model: Module, states: States, inputs: Any) -> None:
        """Runs the example until it cuts no chain, as a shorter one has new kernels."""

        def chains() -> list[Chain]:
            return [state.chain for state in states.values()]

        before = None
        while before != chains():
            before = chains()
            try:
                self._run_example(model, inputs)
            except Exception:
                # With no promise in doubt, any of them may be the cause.
                for state in states.values() if before == chains() else ():
                    state.cut_chain(0)
                if before == chains():
                    raise

    def _copy(self, value: Any) -> Any:
        """Copies the tensors, which the model may overwrite."""
        if type(value) is dict:
            return {name: self._copy(item) for name, item in value.items()}
        if type(value) in (tuple, list):
            return type(value)(map(self._copy, value))
        return value.clone() if isinstance(value, self.tensor_class) else value

    def _find_chains(
        self, modules: Iterable[Module], swaps: Mapping[Module, type]
    ) -> States:
        """Returns a state for each convolution, with what follows in a Sequential."""
        revision = Revision()
        states = {
            layer: FrozenState(revision)
            for layer, ours in swaps.items()
            if issubclass(ours, ConvolutionLayer) and self._owns_weights(layer)
        }
        for sequential in filter(self._is_plain_sequence, modules):
            members = self.sequence_of(sequential)
            for position, layer in enumerate(members, 1):
                if layer in states and not states[layer].chain:
                    chain = chain_in_sequence(layer, members[position:], self.step_of)
                    states[layer].chain, states[layer].in_sequence = chain, len(chain)
        return states

    def _learn_chains(self, model: Module, states: States, inputs: Any) -> None:
        """Adds what can be folded outside a Sequential, as an example shows it."""
        recorder = Recorder(self.step_of, self.tensor_class)
        hooks = {
            module: recorder.note_layer if module in states else recorder.note_module
            for module in self._modules(model)
        }
        with self._trial(model), self.recording(recorder, hooks):
            self._run_example(model, inputs)
        for layer, state in states.items():
            chain = state.chain + recorder.steps_after(layer, state.chain)
            # An activation alone spares just one pass over the result.
            is_costly = self.promise_copies_input and recorder.shrinks(layer)
            if not is_costly or any(step.is_norm for step in chain):
                state.chain = chain

    def _owns_weights(self, layer: Module) -> bool:
        """Other code may assign a plain attribute for each call, so none is packed."""
        hooks = layer._forward_pre_hooks.values()
        return any(isinstance(hook, self.weight_hook_classes) for hook in hooks) or all(
            hasattr(layer, name) and vars(layer).get(name) is None
            for name in ("weight", "bias")
        )

    def _freeze(self, model: Module, states: States) -> None:
        classes.extend(model, self.frozen_mixin)
        for layer, state in states.items():
            _take_hooks(layer, state, self.weight_hook_classes)
            classes.extend(layer, self.frozen_mixin)
            classes.remember(layer, frozen=state, revision=state.revision)
            classes.remember(model, revision=state.revision)
            if state.chain and state.chain[0].is_norm:
                state.norm = state.chain[0].module
                classes.extend(state.norm, self.frozen_mixin)
                classes.remember(state.norm, revision=state.revision)
            if state.is_promised:
                classes.extend(model, self.scope_mixin)
                for step in state.chain:
                    if step.module is not None:
                        classes.extend(step.module, promises.Follower)
        for sequential in filter(self._is_plain_sequence, self._modules(model)):
            members = self.sequence_of(sequential)
            if any(states[layer].in_sequence for layer in members if layer in states):
                classes.extend(sequential, self.sequence_mixin)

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
