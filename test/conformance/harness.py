"""Runs any op on NumPy arrays, through a spec made from them."""

import numpy as np

import opsmith


def describe(value):
    if isinstance(value, list):
        return [describe(item) for item in value]
    return {"shape": list(value.shape), "dtype": value.dtype.name}


def run(op, inputs, attrs, outputs=()):
    """Returns the outputs by slot. A failed test shows the spec that this prints."""
    spec = {
        "op": op,
        "inputs": {slot: describe(value) for slot, value in inputs.items()},
        "attrs": attrs,
        "outputs": list(outputs),
    }
    print(spec)
    return opsmith.compile(spec)(**inputs)


def assert_close(actual, expected):
    tolerance = 1e-11 if expected.dtype == np.float64 else 1e-5
    np.testing.assert_allclose(actual, expected, tolerance, tolerance, strict=True)


def assert_equal(actual, expected):
    np.testing.assert_array_equal(actual, expected, strict=True)
