"""Times what new problems cost: first calls, changing widths, and the disk cache."""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
import tempfile
from functools import partial

import torch
from torch.nn import functional

import opsmith
from bench.report import markdown_table, number
from bench.timing import elapsed

#: Small layers, each of which is a new problem.
LAYERS = [
    ([1, channels, size, size], [channels, channels // 2, taps, taps])
    for channels in (4, 8, 16)
    for size in (5, 8, 14)
    for taps in (2, 3, 4)
]
WIDTHS = range(16, 516)

#: Prints the median time of a compile, after one that warms the process up.
COMPILE_ALL = f"""
import opsmith, statistics, time
times = []
for x, w in {LAYERS}:
    inputs = dict(Input=dict(shape=x), Filter=dict(shape=w))
    spec = dict(op="conv2d_transpose", inputs=inputs, attrs=dict(strides=2))
    start = time.perf_counter()
    opsmith.compile(spec)
    times.append(time.perf_counter() - start)
print(statistics.median(times[1:]))
"""
IMPORT = """
import numpy, time
start = time.perf_counter()
import opsmith
print(time.perf_counter() - start)
"""


def first_call(convolve) -> float:
    pairs = [map(torch.randn, shapes) for shapes in LAYERS]
    return statistics.median(elapsed(partial(convolve, *pair)) for pair in pairs)


def changing_widths(convolve) -> float:
    """An upsampling layer of a small vocoder."""
    w = torch.randn(64, 32, 16)
    inputs = [torch.randn(1, 64, width) for width in WIDTHS]
    return sum(elapsed(partial(convolve, x, w)) for x in inputs)


def in_fresh_process(script: str, folder: str) -> float:
    variables = os.environ | {"OPSMITH_CACHE_DIR": folder}
    return float(subprocess.check_output([sys.executable, "-c", script], env=variables))


def table() -> str:
    rows = {
        "First call on a new small problem, median": [
            first_call(partial(opsmith.conv2d_transpose, strides=2)),
            first_call(partial(functional.conv_transpose2d, stride=2)),
        ]
    }
    opsmith.wait()
    before = opsmith.cache_info()["compiles"]
    ours = changing_widths(partial(opsmith.conv1d_transpose, strides=8, paddings=4))
    opsmith.wait()
    compiles = opsmith.cache_info()["compiles"] - before
    rows[f"{len(WIDTHS)} calls of new widths, in all ({compiles} compiles)"] = [
        ours,
        changing_widths(partial(functional.conv_transpose1d, stride=8, padding=4)),
    ]
    with tempfile.TemporaryDirectory() as folder:
        for label, script in {
            "`compile` of a small problem, median": COMPILE_ALL,
            "The same from the disk cache": COMPILE_ALL,
            "`import opsmith`, beyond NumPy": IMPORT,
        }.items():
            rows[label] = [in_fresh_process(script, folder)]
    cells = (
        [label, *(number(time, 1e3) for time in times), ""][:3]
        for label, times in rows.items()
    )
    return markdown_table(["Latency", "opsmith ms", "PyTorch ms"], cells)
