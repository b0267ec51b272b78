"""One module a contender.

Each has `variants(case, outputs)`, which yields its ways to run the case, and
writes into `outputs` if it can.

A module is imported only when its contender runs, since the peers read their
instruction set from the environment as they load.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from torch import Tensor

OURS = "opsmith"
MODULES = {
    OURS: "ours",
    "pytorch": "pytorch",
    "onnxruntime": "onnx_runtime",
    "onednn": "onednn",
}


@dataclass
class Variant:
    """One way to run a case, from and to the user's layout."""

    label: str
    call: Callable[[], object]
    #: What `call` writes into. If None, `call` returns its outputs.
    outputs: Sequence[Tensor] | None = None

    def results(self) -> list[Tensor]:
        returned = self.call()
        return list(returned if self.outputs is None else self.outputs)
