"""What freezing adds to a model's modules."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from opsmith._layers import Module, Tensor
from opsmith._layers.classes import remember

if TYPE_CHECKING:
    from opsmith._layers.packs import Packs


@dataclass(eq=False)
class FrozenLayer:
    """The state of one frozen convolution."""

    #: The modules after it in a Sequential that could be folded when it was frozen.
    followers: list[Module]
    #: Whether its class leaves the stock layer's way of being called as it is.
    has_stock_call: bool
    packs: Packs | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"packs": None}


class Frozen:
    """A part of a frozen model: its root, a convolution, or a folded batch norm."""

    def train(self, mode: bool = True) -> Any:
        if mode:
            raise RuntimeError(
                f"this {type(self).__name__} is frozen, so it cannot be trained. "
                "Call optimize(model) without freeze=True, or restore(model), first."
            )
        return super().train(mode)  # type: ignore[misc]


def note_load(module: Module) -> None:
    """Makes packs stale, since a load may change one weight and count no write."""
    if frozen := vars(module).get("_opsmith_frozen"):
        frozen.packs = None
    else:
        # Packs watch every attribute of a folded norm.
        remember(module, loads=vars(module).get("_opsmith_loads", 0) + 1)


class SkipsWeightHooks:
    """A frozen convolution whose weight a hook would recompute before each call.

    The hook stays where it is, so that the framework can find and remove it.
    """

    def __call__(self: Module, *args: Any, **kwargs: Any) -> Any:
        if args and not kwargs:
            result = self._opsmith_runner.skip_call(self, *args)
            if result is not None:
                return result
        return super().__call__(*args, **kwargs)  # type: ignore[misc]


def run_sequence(modules: Iterable[Module], x: Tensor) -> Tensor:
    """Does what a Sequential does, but skips the modules that a kernel has folded."""
    members, position = list(modules), 0
    while position < len(members):
        module = members[position]
        position += 1
        frozen = vars(module).get("_opsmith_frozen")
        followers = frozen.followers if frozen else []
        outcome = None
        if followers and followers == members[position : position + len(followers)]:
            outcome = module._opsmith_runner.run_folded(module, x)
        x, folded = (module(x), 0) if outcome is None else outcome
        position += folded
    return x
