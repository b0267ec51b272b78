"""Times a call and a compile through each interface, on tiny and large inputs."""

from __future__ import annotations

import json
import subprocess
import sys
from functools import partial

import torch
from torch.nn import functional

import opsmith
from bench import latency
from bench.report import markdown_table, number
from bench.timing import elapsed, median_seconds

SECONDS = 0.2
#: The input's and the filter's shape.
SIZES = {
    "Tiny": ([1, 1, 2, 2], [1, 1, 2, 2]),
    "Usual": ([1, 256, 64, 64], [256, 64, 4, 4]),
    "Ten times": ([10, 256, 64, 64], [256, 64, 4, 4]),
}


def through_c(command: str, spec: dict) -> dict:
    """The command times the C API, in a process of its own."""
    arguments = [command, "bench", "-", "--json", "--no-check"]
    return json.loads(
        subprocess.check_output(arguments, input=json.dumps(spec).encode())
    )[0]


def measure(
    command: str, input_shape: list[int], filter_shape: list[int]
) -> dict[str, float]:
    slots = {
        "Input": {"shape": input_shape},
        "Filter": {"shape": filter_shape, "constant": True},
    }
    spec = {"op": "conv2d_transpose", "inputs": slots, "attrs": {"strides": 2}}
    x, w = torch.randn(input_shape), torch.randn(filter_shape)
    in_c = through_c(command, spec)
    first = {
        "First compile, C": in_c["compile_seconds"],
        "First compile, Python": elapsed(partial(opsmith.compile, spec)),
        "Cached compile, Python": median_seconds(
            partial(opsmith.compile, spec), SECONDS
        ),
        "First one-line call": elapsed(
            partial(opsmith.conv2d_transpose, x, w, strides=2)
        ),
        "First PyTorch call": elapsed(
            partial(functional.conv_transpose2d, x, w, stride=2)
        ),
    }

    opsmith.wait()
    layer = opsmith.compile(spec).bind(Filter=w)
    y = layer(Input=x)["Output"]
    calls = {}
    for kind, tensors in {
        "NumPy": [t.numpy() for t in (x, w, y)],
        "PyTorch": (x, w, y),
    }.items():
        calls |= {
            f"{label}, {kind}": call for label, call in _calls(layer, *tensors).items()
        }
    calls["PyTorch's own"] = lambda: functional.conv_transpose2d(x, w, stride=2)
    times = {label: median_seconds(call, SECONDS) for label, call in calls.items()}
    return {"Bound kernel, C": in_c["seconds"]} | times | first


def _calls(layer: opsmith.Kernel, x, w, y) -> dict:
    return {
        "Bound kernel with out=": lambda: layer(Input=x, out={"Output": y}),
        "Bound kernel": lambda: layer(Input=x),
        "One-line function": lambda: opsmith.conv2d_transpose(x, w, strides=2),
    }


def main(command: str) -> None:
    columns = [measure(command, *shapes) for shapes in SIZES.values()]
    rows = (
        [label, *(number(column[label], 1e6) for column in columns)]
        for label in columns[0]
    )
    print(markdown_table(["conv2d_transpose", *(f"{size} µs" for size in SIZES)], rows))
    print(f"\n{latency.table()}")


if __name__ == "__main__":
    main(*sys.argv[1:])
