"""Reads the frozen models that version 0.1.0 pickled, whose classes are gone."""

from __future__ import annotations

import sys
from types import ModuleType
from typing import Any, NamedTuple

from opsmith._layers import Module, classes
from opsmith._layers.frozen import FrozenLayer, SkipsWeightHooks


class _Unneeded:
    """A mixin or a counter that nothing has replaced."""


class _Follower(NamedTuple):
    module: Module
    is_norm: bool
    activation: Any


class _State:
    chain: tuple[_Follower, ...]
    in_sequence: int
    #: The weight hooks that were taken off the layer, by their keys.
    baked_hooks: dict[int, Any]


def add_retired_names() -> None:
    """Lets pickle find something under each name that it may ask for."""
    for path, name, substitute in (
        ("_layers.layers", "FrozenState", _State),
        ("_layers.layers", "Revision", _Unneeded),
        ("_layers.folding", "Step", _Follower),
        ("_layers.promises", "Follower", _Unneeded),
        ("torch._models", "PromiseScope", _Unneeded),
        ("paddle._promises", "PromiseScope", _Unneeded),
    ):
        path = "opsmith." + path
        if path.endswith("promises"):
            sys.modules.setdefault(path, ModuleType(path))
        if path in sys.modules:
            setattr(sys.modules[path], name, substitute)


def upgrade(module: Module) -> None:
    """Gives a layer that has just been unpickled today's state, if it has the old."""
    old = vars(module).get("_opsmith_frozen")
    if not isinstance(old, _State):
        return
    followers = [follower.module for follower in old.chain[: old.in_sequence]]
    classes.remember(module, frozen=FrozenLayer(followers, has_stock_call=True))
    for key, hook in reversed(old.baked_hooks.items()):
        module._forward_pre_hooks[key] = hook
        module._forward_pre_hooks.move_to_end(key, last=False)
        classes.extend(module, SkipsWeightHooks)
