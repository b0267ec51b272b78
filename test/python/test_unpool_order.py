"""Of duplicate indices the last in row-major order wins, whatever the layout."""

import itertools
import math

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import opsmith

#: Short rows are copied one by one, and long ones first compared with their windows.
SHAPES = [(2, 2, 2, 3), (1, 2, 3, 17), (1, 2, 2, 3, 2)]


def in_order(array, order):
    """Returns a copy whose axes lie in memory in this order, from the slowest."""
    return array.transpose(order).copy().transpose(np.argsort(order))


def unpool_in_a_loop(x, indices):
    planes = x.shape[0] * x.shape[1]
    out = np.zeros((planes, 2 ** (x.ndim - 2) * x[0, 0].size), x.dtype)
    for plane, values, places in zip(
        out, x.reshape(planes, -1), indices.reshape(planes, -1), strict=True
    ):
        for value, place in zip(values, places, strict=True):
            plane[place] = value
    return out.reshape(*x.shape[:2], *(2 * extent for extent in x.shape[2:]))


@pytest.mark.parametrize("target", ["cpu", "sim:sm_80"])
@pytest.mark.parametrize("is_open", [False, True])
@pytest.mark.parametrize("shape", SHAPES)
def test_the_last_write_wins_in_every_order_of_axes(shape, is_open, target):
    x = np.arange(1, math.prod(shape) + 1, dtype=np.float32).reshape(shape)
    indices = np.random.default_rng(0).integers(0, x[0, 0].size // 2, shape)
    expected = unpool_in_a_loop(x, indices)
    stated = {"shape": [-1] * len(shape) if is_open else shape}
    spec = {
        "op": "unpool" if len(shape) == 4 else "unpool3d",
        "attrs": {"ksize": 2, "strides": 2},
        "inputs": {"X": stated, "Indices": stated | {"dtype": "int64"}},
    }
    for spatial in itertools.permutations(range(2, len(shape))):
        order = (0, *spatial, 1)
        inputs = {"X": in_order(x, order), "Indices": in_order(indices, order)}
        for quick in (True, False):
            out = opsmith.compile(spec, target, quick=quick)(**inputs)["Out"]
            assert_array_equal(out, expected, f"{order=}, {quick=}")
