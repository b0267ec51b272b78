"""Folding in a model's own `forward`, where any code may come between two steps.

A layer runs its whole chain at once, but returns a promise: a stand-in for its own
result. Each expected step turns a promise into the next one, and the last step gives
the real tensor. Any other use of a promise cuts the chain there for good, and the
framework's code gets the true value. So the example decides only speed.
"""

from __future__ import annotations

import weakref
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from opsmith._layers import Module, Tensor
from opsmith._layers.folding import Chain, Step

_made: ContextVar[list[weakref.ref[Any]] | None] = ContextVar("made", default=None)


@dataclass
class Claim:
    """A promise stands for `layer(x, *options)` and the first `done` steps."""

    layer: Module
    x: Tensor
    options: tuple[Any, ...]
    chain: Chain
    #: Of the whole chain.
    result: Tensor
    done: int = 0
    is_spent: bool = False

    def next_step(self) -> Step | None:
        return None if self.is_spent else self.chain[self.done]

    def advance(self) -> Tensor:
        """Takes the next step. Only once, since its result may be overwritten."""
        self.is_spent = True
        if self.done + 1 == len(self.chain):
            return self.result
        fields = self.layer, self.x, self.options, self.chain, self.result
        return self.layer._promise(Claim(*fields, self.done + 1))

    def give_up(self) -> None:
        self.layer._opsmith_frozen.cut_chain(self.done)


class Follower:
    """A module that is a step of a chain."""

    _opsmith_promise_class: type[Any]

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if len(args) == 1 and type(args[0]) is self._opsmith_promise_class:
            step = args[0].claim.next_step()
            if step and step.module is self:
                return args[0].claim.advance()
        return super().__call__(*args, **kwargs)  # type: ignore[misc]


class Scope:
    """One call of the whole model. Promises are made only inside one."""

    def __enter__(self) -> Scope:
        self.made: list[weakref.ref[Any]] = []
        self.token = _made.set(self.made)
        return self

    def __exit__(self, *error: object) -> None:
        _made.reset(self.token)

    def survivors(self) -> list[Any]:
        """Returns the promises that something still refers to."""
        return [promise for ref in self.made if (promise := ref()) is not None]


def are_allowed() -> bool:
    return _made.get() is not None


def track(promise: object) -> None:
    if (made := _made.get()) is not None:
        made.append(weakref.ref(promise))
