import inspect
import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import W, X, integers, layer_result

import opsmith
from opsmith import _core

OPS = json.loads(_core.ops_json())


def draw(tensor):
    """Not negative, so that it also serves as indices."""
    if isinstance(tensor, list):
        return [draw(each) for each in tensor]
    return abs(integers(*tensor["shape"])).astype(tensor.get("dtype", "float32"))


@pytest.mark.parametrize("op", OPS, ids=lambda op: op["name"])
def test_only_a_convolutions_filter_and_bias_are_weights(op):
    marked = {slot["name"] for slot in op["inputs"] + op["outputs"] if slot["weights"]}
    assert marked == ({"Filter", "Bias"} if "conv" in op["name"] else set())


@pytest.mark.parametrize("op", OPS, ids=lambda op: op["name"])
def test_each_op_has_a_function_that_equals_its_kernel(op):
    spec, function = op["example"], getattr(opsmith, op["name"])
    assert inspect.getdoc(function).startswith(op["summary"])
    inputs = {slot: draw(tensor) for slot, tensor in spec["inputs"].items()}
    expected = opsmith.compile(spec)(**inputs)

    parameters = inspect.signature(function).parameters.keys() - {"out"}
    names = (slot["name"] for slot in op["inputs"] if slot["name"] in inputs)
    arrays = [
        inputs[name] for name in names if name.lower().replace("@", "_") in parameters
    ]
    actual = function(*arrays, **spec.get("attrs", {}), outputs=spec.get("outputs"))
    actual = actual if len(expected) > 1 else (actual,)
    for got, wanted in zip(actual, expected.values(), strict=True):
        # The function's filter is not constant, so it may sum in another order.
        assert_allclose(got, wanted, rtol=1e-4, atol=1e-4, strict=True)


def test_bias_and_activation_are_fused():
    bias = np.array([1, -1], np.float32)
    y = opsmith.conv2d_transpose(X, W, bias=bias, strides=2, fuse_activation="relu")
    assert_array_equal(y, np.maximum(layer_result() + bias[:, None, None], 0))


def test_a_repeated_call_hits_the_cache_and_sees_changed_weights():
    w = W.copy()
    opsmith.conv2d_transpose(X, w, strides=2)
    opsmith.wait()
    before = opsmith.cache_info()
    w *= 2
    assert_array_equal(opsmith.conv2d_transpose(X, w, strides=2), layer_result(w=w))
    assert opsmith.cache_info() == before | {"hits": before["hits"] + 1}


def test_calls_that_differ_in_one_thing_get_different_kernels():
    axis, cube = [0, 2, 1], integers(3, 3, 3)
    for x in (cube, cube.T, cube[:2], cube.astype(np.int32)):
        assert_array_equal(
            opsmith.transpose(x, axis=axis), x.transpose(axis), strict=True
        )
    axis.reverse()
    assert_array_equal(opsmith.transpose(cube, axis=axis), cube.transpose(axis))


@pytest.mark.parametrize(
    ("dtype", "value"),
    [
        (np.int64, 2**53),
        (np.int64, 2**53 + 1),
        (np.uint64, 2**64 - 1),
        (np.uint64, 2**64 - 2),
        (np.float32, -np.inf),
        (np.float32, np.nan),
        (np.float32, np.float32(0.1)),
    ],
)
def test_a_pad_value_arrives_exactly(dtype, value):
    y = opsmith.pad_constant_like(np.empty(2), np.ones(1, dtype), pad_value=value)
    assert_array_equal(y, np.array([1, value], dtype), strict=True)


@pytest.mark.parametrize(
    "strides", [(2, 2), np.array([2, 2]), np.int64(2), [np.int8(2), 2.0]]
)
def test_attributes_may_be_numpy_values(strides):
    assert_array_equal(opsmith.conv2d_transpose(X, W, strides=strides), layer_result())


def test_only_the_wanted_gradients_are_returned():
    dy, bias = layer_result(), np.zeros(2, np.float32)
    dx, dw, db = opsmith.conv2d_transpose_grad(X, W, dy, bias, strides=2)
    assert (dx.shape, dw.shape) == (X.shape, W.shape)
    assert_array_equal(db, dy.sum((0, 2, 3)))
    assert_array_equal(
        opsmith.conv2d_transpose_grad(X, W, dy, strides=2, outputs=["Filter@GRAD"]), dw
    )

    into = np.empty_like(W)
    assert (
        opsmith.conv2d_transpose_grad(X, W, dy, strides=2, out=(None, into))[1] is into
    )
    assert_array_equal(into, dw)
    with pytest.raises(opsmith.Error, match="Input@GRAD, Filter@GRAD"):
        opsmith.conv2d_transpose_grad(X, W, dy, strides=2, out=into)


def test_list_slots_are_lists():
    spec = next(op["example"] for op in OPS if "inception" in op["name"])
    inputs = {slot: draw(tensor) for slot, tensor in spec["inputs"].items()}
    kernel = opsmith.compile(spec | {"outputs": ["Output", "TempOutput"]})
    pooled, third = kernel(**inputs)["TempOutput"]
    assert (pooled.shape, third.shape[1]) == (
        inputs["Input"].shape,
        len(inputs["Filter"][2]),
    )
    with pytest.raises(
        opsmith.Error, match="Filter is a list of 3, but must be a list of 4"
    ):
        kernel.bind(Filter=inputs["Filter"][:3])


def test_a_bad_index_is_named():
    indices = np.array([[[[0, 77]]]])
    with pytest.raises(opsmith.Error, match="77"):
        opsmith.unpool(integers(1, 1, 1, 2), indices, ksize=2, strides=2)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"stride": 2}, "strides"),
        ({"strides": True}, "strides"),
        ({"strides": [[2, 2]]}, "strides"),
        ({"math": "fast"}, "fast"),
    ],
)
def test_a_bad_attribute_is_refused(options, words):
    opsmith.conv2d_transpose(X, W, strides=1)
    with pytest.raises(opsmith.Error, match=words):
        opsmith.conv2d_transpose(X, W, **options)
