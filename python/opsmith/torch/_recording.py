"""Finds the steps that follow each layer in one run of a model."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from torch import Tensor
from torch.overrides import TorchFunctionMode

from opsmith._layers import Module
from opsmith._layers.folding import Chain, Step, StepOf, can_follow
from opsmith.torch._activations import activation_of_call


class _Use(NamedTuple):
    """One call of a layer, and the first steps that its result took."""

    layer: Module
    input_size: int
    result_size: int
    steps: list[Step]


class Recorder(TorchFunctionMode):
    """A result may have other readers too. Promises find that out."""

    def __init__(self, step_of: StepOf):
        super().__init__()
        self.step_of = step_of
        self.uses: list[_Use] = []
        #: By a tensor's id. The tensor is kept so that no other takes that id.
        self.ends: dict[int, tuple[Tensor, _Use]] = {}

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
            self._note_step(Step(None, False, activation), args[0], result)
        return result

    def note_layer(self, layer: Module, inputs: Sequence[Any], result: Any) -> None:
        # An earlier hook may have replaced the result.
        if inputs and isinstance(result, Tensor):
            self.uses.append(_Use(layer, inputs[0].numel(), result.numel(), []))
            self.ends[id(result)] = result, self.uses[-1]

    def note_module(self, module: Module, inputs: Sequence[Any], result: Any) -> None:
        end = self.ends.get(id(inputs[0])) if inputs else None
        if end and (step := self.step_of(end[1].layer, module)):
            self._note_step(step, inputs[0], result)

    def _note_step(self, step: Step, operand: Tensor, result: Tensor) -> None:
        end = self.ends.pop(id(operand), None)
        if end and can_follow(end[1].steps, step):
            end[1].steps.append(step)
            self.ends[id(result)] = result, end[1]

    def steps_after(self, layer: Module, known: Chain) -> Chain:
        """Returns the steps that followed `known` in every call, if folding them pays.

        Each spares a pass over the result, and a promise costs a copy of the input.
        """
        uses = [use for use in self.uses if use.layer is layer]
        chain: Chain = ()
        for steps in zip(*(use.steps for use in uses), strict=False):
            if len(set(steps)) > 1:
                break
            chain += (steps[0],)
        agrees = all(
            seen in (step, step._replace(module=None))
            for step, seen in zip(known, chain, strict=False)
        )
        further = chain[len(known) :]
        pays = all(use.input_size <= len(further) * use.result_size for use in uses)
        return further if agrees and pays else ()
