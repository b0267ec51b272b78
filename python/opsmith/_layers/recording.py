"""Finds the steps that follow each layer in one run of a model."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from opsmith._layers import Module, Tensor
from opsmith._layers.folding import Chain, Step, StepOf, can_follow


class _Use(NamedTuple):
    """One call of a layer, and the first steps that its result took."""

    layer: Module
    #: Whether the result is smaller than the input.
    shrinks: bool
    steps: list[Step]


class Recorder:
    """A result may have other readers too. Promises find that out."""

    def __init__(self, step_of: StepOf, tensor_class: type[Any]):
        self.step_of, self.tensor_class = step_of, tensor_class
        self.uses: list[_Use] = []
        #: By a tensor's id. The tensor is kept so that no other takes that id.
        self.ends: dict[int, tuple[Tensor, _Use]] = {}

    def note_layer(self, layer: Module, inputs: Sequence[Any], result: Any) -> None:
        # An earlier hook may have replaced the result.
        if inputs and isinstance(result, self.tensor_class):
            shrinks = math.prod(result.shape) < math.prod(inputs[0].shape)
            self.uses.append(_Use(layer, shrinks, []))
            self.ends[id(result)] = result, self.uses[-1]

    def note_module(self, module: Module, inputs: Sequence[Any], result: Any) -> None:
        end = self.ends.get(id(inputs[0])) if inputs else None
        if end and (step := self.step_of(end[1].layer, module)):
            self.note_step(step, inputs[0], result)

    def note_step(self, step: Step, operand: Tensor, result: Tensor) -> None:
        end = self.ends.pop(id(operand), None)
        if end and can_follow(end[1].steps, step):
            end[1].steps.append(step)
            self.ends[id(result)] = result, end[1]

    def steps_after(self, layer: Module, known: Chain) -> Chain:
        """Returns the steps that followed `known` in every call."""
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
        return chain[len(known) :] if agrees else ()

    def shrinks(self, layer: Module) -> bool:
        return any(use.shrinks for use in self.uses if use.layer is layer)
