"""The one-line functions, on shapes that keep changing."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import W, X, integers, layer_result, layer_spec, run

import opsmith


def count_compiles(work):
    """Counts each kernel once, whatever its tiers."""

    def so_far():
        opsmith.wait()
        info = opsmith.cache_info()
        return info["compiles"] - info["quick_compiles"]

    before = so_far()
    work()
    return so_far() - before


LAYOUTS = {
    "dense": lambda x: x,
    "channels last": lambda x: np.moveaxis(np.moveaxis(x, 1, -1).copy(), -1, 1),
    "cropped": lambda x: np.pad(x, 1)[1:-1, 1:-1, 1:-1, 1:-1],
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_500_widths_take_a_few_kernels(layout):
    # A filter for each layout, so that each starts afresh.
    w = integers(3, 3 + list(LAYOUTS).index(layout), 2, 2)

    def convolve_all():
        for width in range(1, 501):
            x = LAYOUTS[layout](integers(2, 3, 2, width))
            y = opsmith.conv2d_transpose(x, w, strides=2)
            assert_array_equal(y, layer_result(x, w))

    assert count_compiles(convolve_all) <= 6


def test_moves_open_any_axis_and_gradients_every_tensor():
    def move_and_differentiate():
        for size in range(9, 40):
            x = integers(size, 50 - size, dtype=np.int16)
            assert_array_equal(opsmith.transpose(x, axis=[1, 0]), x.T)
            padded = opsmith.pad_constant_like(np.empty((size + 1, 50)), x)
            assert_array_equal(padded, np.pad(x, [(0, 1), (0, size)]))

            x = integers(2, 3, 4, size)
            dy = layer_result(x)
            dx, dw = opsmith.conv2d_transpose_grad(x, W, dy, strides=2)
            blocks = dy.reshape(2, 2, 4, 2, size, 2)
            assert_array_equal(dx, np.einsum("nohiwj,coij->nchw", blocks, W))
            assert_array_equal(dw, np.einsum("nohiwj,nchw->coij", blocks, x))

    assert count_compiles(move_and_differentiate) <= 3 * 4


def test_a_bad_index_is_named_in_any_shape_and_layout():
    for width in range(2, 8):
        indices = np.zeros((1, 1, 2, width + 1), np.int64)[..., 1:]
        indices[0, 0, 1, 1] = 77
        with pytest.raises(opsmith.Error, match=r"Indices\[0, 0, 1, 1\] is 77"):
            opsmith.unpool(integers(1, 1, 2, width), indices, ksize=2, strides=2)


@pytest.mark.parametrize("shape", [(1, 2, 4), (1, 2, 0), (1, 3, 9), (2, 9)])
def test_refusals_are_those_of_a_first_call(shape):
    w = integers(2, 2, 5)
    for length in range(5, 12):
        opsmith.conv1d(integers(1, 2, length), w)
    inputs = {"Input": {"shape": shape}, "Filter": {"shape": w.shape}}
    with pytest.raises(opsmith.Error) as expected:
        opsmith.compile({"op": "conv1d", "inputs": inputs})
    with pytest.raises(opsmith.Error) as actual:
        opsmith.conv1d(integers(*shape), w)
    assert str(actual.value) == str(expected.value)


def test_deterministic_calls_never_share_a_kernel():
    script = """
        import opsmith
        for size in range(2, 9):
            opsmith.transpose(integers(size, 3), axis=[1, 0])
        print(opsmith.cache_info()["kernels"])
    """
    assert run(script, OPSMITH_DETERMINISTIC=1) == 7
    assert run(script) == 4


def test_a_bound_layer_takes_any_shape_even_once_unpickled():
    spec = layer_spec(outputs={"Output": {"order": [0, 2, 3, 1]}})
    layer = opsmith.compile(spec, quick=True, any_shape=True).bind(Filter=W)
    layer = pickle.loads(pickle.dumps(layer))
    for x in (X, *(integers(2, 3, height, 5) for height in range(5, 10))):
        y = layer(Input=x)["Output"]
        assert_array_equal(y, layer_result(x))
        assert np.moveaxis(y, 1, -1).flags.c_contiguous


@pytest.mark.parametrize("target", ["cpu", "sim:sm_80"])
def test_the_most_axes_compile_with_open_extents_and_gaps(target):
    """Work that doubled with each axis would not end."""
    script = """
        import opsmith
        axes = list(range(32))
        dense = {"shape": [-1] * len(axes)}
        sliced = dense | {"gaps": axes}
        x = integers(4, *[1] * 14, 3, *[1] * 15, 7)[::2, ..., :5]

        def compile(op, inputs, output, **attrs):
            spec = {"op": op, "inputs": inputs, "outputs": {"Out": output}}
            return opsmith.compile(spec | {"attrs": attrs}, os.environ["TARGET"])

        flip = compile("transpose", {"X": sliced}, {"gaps": axes}, axis=axes[::-1])
        assert (flip(X=x)["Out"] == x.T).all()
        pad = compile("pad_constant_like", {"X": dense, "Y": sliced}, {"gaps": axes})
        assert (pad(X=x, Y=x)["Out"] == x).all()
        # Its axes merge into one, whose guessed extent is too large for 64 bits.
        copy = compile("transpose", {"X": dense}, {}, axis=axes)
        assert (copy(X=x.copy())["Out"] == x).all()
    """
    run(script, TARGET=target)
