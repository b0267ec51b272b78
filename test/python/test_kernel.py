import gc
import json
import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import W, X, integers, layer_result, layer_spec

import opsmith


@pytest.fixture(scope="module")
def kernel():
    return opsmith.compile(layer_spec())


def test_a_spec_is_a_dict_or_text_or_a_path(tmp_path):
    path = tmp_path / "layer.json"
    path.write_text("// A comment.\n" + json.dumps(layer_spec()))
    for spec in (layer_spec(), path.read_text(), path, str(path)):
        assert_array_equal(
            opsmith.compile(spec)(Input=X, Filter=W)["Output"], layer_result()
        )


def test_a_dict_may_hold_numpy_values():
    for dtype in (np.float64, np.dtype("float64")):
        spec = layer_spec(np.array(X.shape), dtype, attrs={"strides": np.int8(3)})
        assert opsmith.shapes(spec) == {"Output": [2, 2, 11, 14]}


def test_shapes_compiles_nothing():
    before = opsmith.cache_info()["compiles"]
    assert opsmith.shapes(layer_spec([None, 3, 7, -1])) == {"Output": [-1, 2, 14, -1]}
    assert opsmith.cache_info()["compiles"] == before


def test_an_equal_spec_is_a_cache_hit(kernel):
    before = opsmith.cache_info()
    opsmith.compile(layer_spec(name="other", attrs={"strides": [2, 2]}))
    after = opsmith.cache_info()
    assert (after["compiles"], after["hits"]) == (
        before["compiles"],
        before["hits"] + 1,
    )
    assert after["bytes"] > 0


def test_a_bound_kernel_owns_a_copy():
    weights = W.copy()
    layer = opsmith.compile(layer_spec()).bind(Filter=weights)
    weights[:] = 0
    gc.collect()
    assert_array_equal(layer(Input=X)["Output"], layer_result())


def test_every_input_may_be_bound(kernel):
    assert_array_equal(kernel.bind(Filter=W).bind(Input=X)()["Output"], layer_result())


@pytest.mark.parametrize("wrap", [lambda y: {"Output": y}, lambda y: (y,), lambda y: y])
def test_out_is_written_and_returned(kernel, wrap):
    y = np.full_like(layer_result(), np.nan)
    assert kernel(Input=X, Filter=W, out=wrap(y))["Output"] is y
    assert_array_equal(y, layer_result())


def test_out_may_be_a_slice_of_a_larger_array(kernel):
    whole = np.full((2, 5, 8, 10), 9, np.float32)
    kernel(Input=X, Filter=W, out=whole[:, 1:3])
    assert_array_equal(whole[:, 1:3], layer_result())
    assert (whole[:, [0, 3, 4]] == 9).all()


def test_one_kernel_serves_every_open_extent():
    layer = opsmith.compile(layer_spec([-1, 3, 4, -1])).bind(Filter=W)
    before = opsmith.cache_info()["compiles"]
    for x in (integers(1, 3, 4, 37), integers(3, 3, 4, 2), integers(0, 3, 4, 5)):
        assert_array_equal(layer(Input=x)["Output"], layer_result(x))
    assert opsmith.cache_info()["compiles"] == before


def test_a_slot_that_lends_its_shape_may_be_left_out():
    inputs = {"X": {"shape": [3]}, "Y": {"shape": [2]}}
    pad = opsmith.compile({"op": "pad_constant_like", "inputs": inputs})
    assert pad(Y=np.ones(2, np.float32))["Out"].tolist() == [1, 1, 0]


def test_emit_and_explain_describe_the_kernel(kernel):
    assert "ops.conv_transpose" in kernel.emit("ops")
    assert ".text" in kernel.emit("asm")
    assert kernel.explain()
    assert repr(kernel) == "<opsmith.Kernel conv2d_transpose for cpu>"


def test_calls_leak_no_reference(kernel):
    x, y = X.copy(), layer_result()
    before = sys.getrefcount(x), sys.getrefcount(y)
    kernel(Input=x, Filter=W, out=y)
    opsmith.conv2d_transpose(x, W, strides=2, out=y)
    with pytest.raises(opsmith.Error):
        kernel(Input=x, Filter=x, out=y)
    gc.collect()
    assert (sys.getrefcount(x), sys.getrefcount(y)) == before


def test_threads_share_kernels(kernel):
    def work(scale):
        x = X * scale
        by_kernel = kernel(Input=x, Filter=W)["Output"]
        assert_array_equal(by_kernel, layer_result(x))
        assert_array_equal(opsmith.conv2d_transpose(x, W, strides=2), by_kernel)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(200)))


@pytest.mark.parametrize("work", ["compile", "call"])
def test_long_work_releases_the_gil(work):
    x, w = integers(4, 64, 64, 64), integers(64, 64, 3, 3)
    opsmith.conv2d(x, w)
    go, ran = threading.Event(), []
    other = threading.Thread(target=lambda: ran.append(go.wait()))
    interval = sys.getswitchinterval()
    # Now the other thread can run only while this one gives the GIL up.
    sys.setswitchinterval(1000)
    try:
        other.start()
        go.set()
        for width in range(100, 150):
            if not ran and work == "compile":
                opsmith.compile(layer_spec([1, 3, 4, width]))
            elif not ran:
                opsmith.conv2d(x, w)
        assert ran
    finally:
        sys.setswitchinterval(interval)
        other.join()


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        (layer_spec(attrs={"stride": 2}), "strides"),
        (layer_spec(attrs={"strides": object()}), "strides is <object"),
        (layer_spec([2, 5, 4, 5]), "data_format"),
        ('{"op": ', "line 1"),
        (json.dumps(layer_spec()) + "\0 rest", "is zero"),
        ("missing.json", "missing.json: cannot read"),
        (3, "must be a dict"),
    ],
)
def test_a_bad_spec_is_refused(spec, words):
    with pytest.raises(opsmith.Error, match=words):
        opsmith.compile(spec)


def test_a_bad_file_is_named(tmp_path):
    path = tmp_path / "bad.json"
    path.write_bytes(b'{"op": "\xff"}')
    with pytest.raises(opsmith.Error, match=r"bad\.json: "):
        opsmith.shapes(path)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({}, "Input is missing"),
        ({"Input": X}, "Filter is missing"),
        ({"Input": X, "Filtre": W}, "'Filtre' is not one of .* Input, Filter"),
        ({"Input": X[:1], "Filter": W}, r"Input has the shape \[1, 3, 4, 5\]"),
        ({"Input": X.astype(float), "Filter": W}, "Input has the dtype float64"),
        ({"Input": X.tolist(), "Filter": W}, "Input is a list"),
        ({"Input": X, "Filter": W, "out": X.copy()}, "Output has the shape"),
        ({"Input": X, "Filter": W, "out": {"Out": X}}, "'Out' is not one of"),
    ],
)
def test_a_bad_call_is_refused(kernel, arguments, words):
    with pytest.raises(opsmith.Error, match=words):
        kernel(**arguments)


def test_other_misuse_is_refused(kernel):
    with pytest.raises(opsmith.Error, match="Filter is bound"):
        kernel.bind(Filter=W)(Input=X, Filter=W)
    with pytest.raises(opsmith.Error, match="by slot name"):
        kernel(X, W)
    with pytest.raises(opsmith.Error, match="z80"):
        opsmith.compile(layer_spec(), target="z80")
    with pytest.raises(opsmith.Error, match="cobol"):
        kernel.emit("cobol")


def test_a_refusal_is_a_value_error_that_crosses_processes():
    error = pickle.loads(pickle.dumps(opsmith.Error("why")))
    assert isinstance(error, ValueError)
    assert (type(error), str(error)) == (opsmith.Error, "why")
