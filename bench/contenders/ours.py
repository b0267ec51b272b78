"""opsmith: a kernel with its constant inputs bound, writing into given outputs."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

from torch import Tensor

import opsmith
from bench.case import Case
from bench.contenders import Variant
from bench.timing import elapsed


def compile_and_floor(case: Case) -> tuple[float, float]:
    """Returns the seconds that compiling takes, and the least that a call could."""
    compiling = elapsed(partial(opsmith.compile, case.spec, case.target))
    return compiling, opsmith.compile(case.spec, case.target).measure_floor()


def call_with(spec: dict, case: Case, outputs: list[Tensor]) -> Callable[[], object]:
    """Runs the case on the kernel of `spec`, which may be scheduled or have -1."""
    kernel = opsmith.compile(spec, case.target)
    bound = {
        slot: given for slot, given in case.inputs.items() if case.is_constant(slot)
    }
    passed = {slot: given for slot, given in case.inputs.items() if slot not in bound}
    # The peers have no XShape or TempOutput, which come last.
    out = dict(zip(opsmith.shapes(case.spec), outputs, strict=False))
    return partial(kernel.bind(**bound), **passed, out=out)


def variants(case: Case, outputs: list[Tensor]) -> Iterator[Variant]:
    yield Variant("bound", call_with(case.spec, case, outputs), outputs)
