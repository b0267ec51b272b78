"""A small layer, and its result by NumPy alone."""

from pathlib import Path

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
