"""Folding in a model's own `forward`, where any code may come between two steps.

A layer runs its whole chain at once, but returns a promise: a stand-in for its own
result. Each expected step turns a promise into the next one, and the last step gives
the real tensor. Any other use cuts the chain there for good, and each framework has its
own way to the true value.
"""

from __future__ import annotations

import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from opsmith._layers import Tensor
from opsmith._layers.folding import Chain, Step

if TYPE_CHECKING:
    from opsmith._layers.layers import FrozenState

_claims: ContextVar[list[Claim] | None] = ContextVar("claims", default=None)


@dataclass
class FoldedCall:
    """One call of a layer and its chain."""

    frozen: FrozenState
    chain: Chain
    result: Tensor


@dataclass
class Claim:
    """What became of a promise. It outlives that, so it holds no tensor."""

    promise: weakref.ref[Promise]
    frozen: FrozenState
    done: int
    #: None once it is taken, since its result may then be overwritten.
    next_step: Step | None
    is_given_up: bool = False

    def is_in_doubt(self) -> bool:
        """Whether code other than the expected step may have had the promise."""
        is_held = isinstance(self.promise(), Promise)
        return is_held or self.is_given_up or self.next_step is not None

    def give_up(self) -> None:
        self.next_step, self.is_given_up = None, True
        self.frozen.cut_chain(self.done)


class Promise:
    """Stands for the value after the first `done` steps of a call."""

    def __init__(self, call: FoldedCall, done: int = 0):
        self.call = call
        self.claim = Claim(weakref.ref(self), call.frozen, done, call.chain[done])
        if (claims := _claims.get()) is not None:
            claims.append(self.claim)

    def advance(self) -> Tensor:
        self.claim.next_step, done = None, self.claim.done + 1
        is_last = done == len(self.call.chain)
        return self.call.result if is_last else type(self)(self.call, done)


class Follower:
    """A module that is a step of a promised chain."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if len(args) == 1 and isinstance(args[0], Promise):
            step = args[0].claim.next_step
            if step and step.module is self:
                return args[0].advance()
        return super().__call__(*args, **kwargs)  # type: ignore[misc]


@contextmanager
def scope(claims: list[Claim] | None) -> Iterator[None]:
    """One call of the whole model. Promises are made only if `claims` collects them."""
    token = _claims.set(claims)
    try:
        yield
    finally:
        _claims.reset(token)


def are_allowed() -> bool:
    return _claims.get() is not None


def give_up_doubtful(claims: list[Claim]) -> bool:
    """Returns whether there were any."""
    doubtful = [claim for claim in claims if claim.is_in_doubt()]
    for claim in doubtful:
        claim.give_up()
    return bool(doubtful)
