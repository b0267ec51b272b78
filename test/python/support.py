"""A small layer, its result by NumPy alone, and a way to run fresh processes."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from textwrap import dedent

import numpy as np

ROOT = Path(__file__).parents[2]


def integers(*shape, dtype=np.float32):
    """Small whole numbers, so that every sum is exact, even in bfloat16."""
    return np.random.default_rng(shape).integers(-2, 3, shape).astype(dtype)


X, W = integers(2, 3, 4, 5), integers(3, 2, 2, 2)


def layer_spec(shape=X.shape, dtype="float32", **fields):
    inputs = {
        "Input": {"shape": shape, "dtype": dtype},
        "Filter": {"shape": W.shape, "dtype": dtype, "constant": True},
    }
    return {
        "op": "conv2d_transpose",
        "inputs": inputs,
        "attrs": {"strides": 2},
        **fields,
    }


def layer_result(x=X, w=W):
    """With the stride equal to the filter's size, each pixel fills its own block."""
    blocks = np.einsum("nchw,coij->nohiwj", x, w)
    return blocks.reshape(len(x), w.shape[1], 2 * x.shape[2], 2 * x.shape[3])


@contextmanager
def no_compiles():
    import opsmith  # Some scripts import it only after a fork.

    opsmith.wait()
    before = opsmith.cache_info()["compiles"]
    yield
    assert opsmith.cache_info()["compiles"] == before


def start(script, **variables):
    """Starts a fresh Python that has this module's names and opsmith on its path."""
    path = os.pathsep.join([str(Path(__file__).parent), *sys.path])
    variables = {name: str(value) for name, value in variables.items()}
    return subprocess.Popen(
        [sys.executable, "-c", "from support import *\n" + dedent(script)],
        env=os.environ | {"PYTHONPATH": path} | variables,
        stdout=subprocess.PIPE,
        text=True,
    )


def finish(process):
    """Returns what a process that `start` made printed as JSON. A hang fails."""
    try:
        output, _ = process.communicate(timeout=300)
    finally:
        process.kill()
    assert process.returncode == 0
    return json.loads(output or "null")


def run(script, **variables):
    return finish(start(script, **variables))
