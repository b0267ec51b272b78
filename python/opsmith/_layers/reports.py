"""What `report` returns."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from opsmith._layers import Module
from opsmith._layers.folding import Step

# Reasons for which either framework leaves a call to the stock op.
UNUSUAL = "the arguments were not of a form that the kernel takes"
EMPTY = "a tensor was empty"
FIXED_SIZE = "a kernel for any size cannot follow output_size"


class Entry(NamedTuple):
    """One convolution or unpooling layer of a model."""

    name: str
    #: The name of its class.
    kind: str
    #: "swapped"; "stock" if it is swapped but runs the stock op; or "skipped".
    status: str
    reason: str
    #: The modules and functions that its kernel has taken over.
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
    if reason := layer._standing_reason():
        return "stock", reason, ()
    if reason := layer._opsmith_reason:
        return "stock", f"in the last call, {reason}", ()
    frozen = getattr(layer, "_opsmith_frozen", None)
    if frozen is None:
        return "swapped", "it has a kernel", ()

    notes = ["weights packed"]
    folded: tuple[str, ...] = ()
    kernels = frozen.packs.kernels if frozen.packs else {}
    if None in kernels.values():
        notes.append("not folded, as the norm has another dtype or is not finite")
    elif layer._may_fold(frozen.chain):
        folded = tuple(_name_step(step, names) for step in frozen.chain)
        notes.append("folded " + " and ".join(folded))
    elif frozen.chain:
        notes.append("not folded while there is a hook, or the norm is not frozen")
    if frozen.was_cut:
        notes.append("the next step is not folded, as other code reads its input")
    return "swapped", "; ".join(notes), folded


def _name_step(step: Step, names: Mapping[Module, str]) -> str:
    if step.module is None and step.activation:
        return step.activation.fuse_activation
    return f"{names.get(step.module, '')} ({type(step.module).__name__})".lstrip()
