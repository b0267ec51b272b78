"""Times each workload's kernel with -1 against its specialised one."""

from __future__ import annotations

import copy
import json
from statistics import geometric_mean

import opsmith
from bench.__main__ import WORKLOADS
from bench.case import Case
from bench.contenders import ours
from bench.report import markdown_table, number
from bench.timing import interleaved_seconds
from opsmith._layers.kernels import weight_slots_of

#: A move's axes that are shorter than this stay known, as users would leave them.
SHORTEST_OPEN = 8
WAYS = {
    "Batch open": {"batch_only": True},
    "All open": {},
    "All open, with `typical`": {"has_hint": True},
}


def opened(case: Case, batch_only: bool = False, has_hint: bool = False) -> dict:
    spec = copy.deepcopy(case.spec)
    is_move = case.kind.startswith(("transpose", "pad"))
    is_last = case.attrs.get("data_format", "").endswith("C")
    for slot, tensor in spec["inputs"].items():
        if slot in weight_slots_of(spec["op"]):
            continue
        shape = tensor["shape"]
        channels = len(shape) - 1 if is_last else 1
        tensor["shape"] = [-1] + [
            extent
            if batch_only or (extent < SHORTEST_OPEN if is_move else axis == channels)
            else -1
            for axis, extent in enumerate(shape[1:], 1)
        ]
        if has_hint:
            tensor["typical"] = shape
    return spec


def slowdowns(spec: dict) -> list[float]:
    case = Case(spec, "cpu")
    outputs = list(opsmith.compile(spec)(**case.inputs).values())
    specs = [spec, *(opened(case, **way) for way in WAYS.values())]
    calls = [ours.call_with(each, case, outputs) for each in specs]
    specialised, *others = interleaved_seconds(calls, 0.03)
    return [seconds / specialised for seconds in others]


def main() -> None:
    rows = []
    for path in sorted(WORKLOADS.glob("*.json")):
        columns = zip(*map(slowdowns, json.loads(path.read_text())), strict=True)
        cells = (f"{number(geometric_mean(c))} ({number(max(c))})" for c in columns)
        rows.append([path.stem, *cells])
    print(markdown_table(["Family", *WAYS], rows))


if __name__ == "__main__":
    main()
