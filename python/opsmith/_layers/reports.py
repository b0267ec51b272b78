"""What `report` returns."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from opsmith._layers import Module

# Reasons for which either framework leaves a call to the stock op.
UNUSUAL = "the arguments were not of a form that the kernel takes"
EMPTY = "a tensor was empty"
FIXED_SIZE = "a kernel for any size cannot follow output_size"
UNREACHED = "its own code has not called the stock forward or _conv_forward"


class Entry(NamedTuple):
    """One convolution or unpooling layer of a model."""

    name: str
    #: The name of its class.
    kind: str
    #: "swapped"; "stock" if it is swapped but runs the stock op; or "skipped".
    status: str
    reason: str
    #: The modules that its kernel has taken over.
    folded: tuple[str, ...] = ()


class Report(list[Entry]):
    """A list that prints as a table."""

    def __repr__(self) -> str:
        rows = [("Layer", "Kind", "Status", "Reason")]
        rows += [(e.name or "(model)", e.kind, e.status, e.reason) for e in self]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join("  ".join(map(str.ljust, r, widths)).rstrip() for r in rows)


def describe_layer(
    layer: Module, names: Mapping[Module, str]
) -> tuple[str, str, tuple[str, ...]]:
    """Returns the last three fields of a swapped layer's entry."""
    runner = layer._opsmith_runner
    if reason := runner.standing_reason(layer):
        return "stock", reason, ()
    if reason := layer._opsmith_reason:
        prefix = "" if reason == UNREACHED else "in the last call, "
        return "stock", prefix + reason, ()
    frozen: Any = getattr(layer, "_opsmith_frozen", None)
    packs = frozen and runner.usable_packs_of(layer)
    if not packs:
        return "swapped", "it has a kernel", ()

    note, folded = "", []
    if None in packs.kernels.values():
        note = "; not folded, as the norm has another dtype or is not finite"
    elif runner.may_skip_call(layer) and runner.may_skip_chain(packs.chain):
        folded = [_name(follower.module, names) for follower in packs.chain]
        note = "; folded " + " and ".join(folded)
    elif frozen.followers:
        note = "; not folded, as there is a hook, or the next module has changed"
    return "swapped", "weights packed" + note, tuple(folded)


def _name(module: Module, names: Mapping[Module, str]) -> str:
    return f"{names.get(module, '')} ({type(module).__name__})".lstrip()
