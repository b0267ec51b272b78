"""`optimize`, `report` and `restore`, for either framework."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any

from opsmith._core import Error
from opsmith._layers import Module, classes
from opsmith._layers.folding import Chain, Recorder, Step, chain_in_sequence
from opsmith._layers.layers import ConvolutionLayer, FrozenState, Layer, Revision
from opsmith._layers.reports import Entry, Report, describe_layer


class Framework(ABC):
    module_class: type
    sequential_class: type
    #: From each stock layer to ours.
    layer_classes: Mapping[type, type]
    #: Of the hooks that only recompute a weight.
    weight_hook_classes: tuple[type, ...]

    #: The mixins of a frozen model. The first goes on the root and the layers.
    frozen_mixin: type
    sequence_mixin: type
    scope_mixin: type

    @abstractmethod
    def named_modules(self, model: Module) -> list[tuple[str, Module]]:
        """Lists each module once, the model itself included."""

    @abstractmethod
    def sequence_of(self, sequential: Module) -> list[Module]: ...

    @abstractmethod
    def step_of(self, layer: Module, module: Module) -> Step | None:
        """Says what `module` does to the result of `layer`, if a kernel can do it."""

    @abstractmethod
    def step_mixin(self, step: Step) -> type | None:
        """Returns what the step's module needs in order to be folded."""

    @abstractmethod
    def recording(self, recorder: Recorder) -> AbstractContextManager[object]:
        """Tells `recorder` of the activations that are called as functions."""

    @abstractmethod
    def watch(self, module: Module, hook: Any) -> Any:
        """Adds a hook after `forward`, and returns its handle."""

    @abstractmethod
    def leaving_no_trace(self) -> AbstractContextManager[object]:
        """Turns gradients off, and puts the random state back afterwards."""

    @abstractmethod
    def copy_input(self, value: Any) -> Any:
        """Copies a tensor, which the model may overwrite, and keeps anything else."""

    def obstacle(self, module: Module, stock: type) -> str | None:
        """Says why a layer cannot be swapped."""
        for method in ("forward", "_conv_forward"):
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
        recorder = Recorder(self.step_of)
        if freeze and example_inputs is not None:
            self._record(model, swaps, example_inputs, recorder)

        for module, ours in swaps.items():
            classes.extend(module, ours)
            classes.remember(module, dynamic=dynamic)
        if freeze:
            self._freeze(model, recorder)
        training = {layer for layer in swaps if layer.training}
        with self._trial(model):
            for layer in swaps:
                if freeze and isinstance(layer, ConvolutionLayer):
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
            model(**{name: self.copy_input(value) for name, value in inputs.items()})
        else:
            values = inputs if isinstance(inputs, tuple | list) else (inputs,)
            model(*map(self.copy_input, values))

    def _record(
        self, model: Module, swaps: Mapping[Module, type], inputs: Any, to: Recorder
    ) -> None:
        with ExitStack() as stack:
            stack.enter_context(self._trial(model))
            stack.enter_context(self.recording(to))
            for module in self._modules(model):
                hook = to.note_layer if module in swaps else to.note_module
                if handle := self.watch(module, hook):
                    stack.callback(handle.remove)
            self._run_example(model, inputs)

    def _freeze(self, model: Module, recorder: Recorder) -> None:
        revision, modules = Revision(), self._modules(model)
        states = {
            layer: FrozenState(revision)
            for layer in modules
            if isinstance(layer, ConvolutionLayer) and not self._obstacle_of(layer)
        }
        mixins = [(module, self.frozen_mixin) for module in (model, *states)]
        for sequential in filter(self._is_plain_sequence, modules):
            members = self.sequence_of(sequential)
            for position, layer in enumerate(members, 1):
                if layer in states and not states[layer].chain:
                    chain = chain_in_sequence(layer, members[position:], self.step_of)
                    states[layer].chain = chain
                    mixins += [(sequential, self.sequence_mixin)] * bool(chain)

        for layer, state in states.items():
            if chain := _join(state.chain, recorder.chain_of(layer)):
                state.chain, state.is_recorded = chain, True
                mixins.append((model, self.scope_mixin))
            mixins += [(s.module, m) for s in state.chain if (m := self.step_mixin(s))]
            _take_hooks(layer, state, self.weight_hook_classes)
            classes.remember(layer, frozen=state)
        for module, mixin in mixins:
            classes.extend(module, mixin)
            classes.remember(module, revision=revision)

    def _is_plain_sequence(self, module: Module) -> bool:
        stock = self.sequential_class
        return isinstance(module, stock) and not classes.overrides(
            module, stock, "forward", "__iter__"
        )


def _join(in_sequence: Chain, recorded: Chain) -> Chain:
    """Returns the recorded chain with the sequence's modules, if the two agree."""
    agree = len(recorded) >= len(in_sequence) and all(
        seen in (step, step._replace(module=None))
        for step, seen in zip(in_sequence, recorded, strict=False)
    )
    return in_sequence + recorded[len(in_sequence) :] if agree and recorded else ()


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
