import array

import jax
import ml_dtypes
import numpy as np
import paddle
import pytest
import torch
from numpy.testing import assert_array_equal
from support import W, X, integers, layer_result, layer_spec, run

import opsmith

#: How each library converts a float32 NumPy array to a dtype of its own, and back.
LIBRARIES = {
    "numpy": (lambda x, dtype: x.astype(dtype), lambda y: y.astype(np.float32)),
    "torch": (
        lambda x, dtype: torch.tensor(x, dtype=getattr(torch, dtype)),
        lambda y: y.float().numpy(),
    ),
    "paddle": (
        lambda x, dtype: paddle.to_tensor(x).astype(dtype),
        lambda y: y.astype("float32").numpy(),
    ),
    "jax": (jax.numpy.asarray, lambda y: np.asarray(y, np.float32)),
}


def address(result):
    if isinstance(result, np.ndarray):
        return result.ctypes.data
    return (
        result.unsafe_buffer_pointer()
        if isinstance(result, jax.Array)
        else result.data_ptr()
    )


def upsample(x, w=W, **options):
    return opsmith.conv2d_transpose(x, w, strides=2, **options)


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
@pytest.mark.parametrize("library", LIBRARIES)
def test_a_result_is_aligned_and_of_the_inputs_kind(library, dtype):
    make, read = LIBRARIES[library]
    x = make(X, dtype)
    y = upsample(x, make(W, dtype))
    assert (type(y), y.dtype) == (type(x), x.dtype)
    assert address(y) % 64 == 0
    assert_array_equal(read(y), layer_result())


@pytest.mark.parametrize("library", ["numpy", "torch", "paddle"])
def test_views_are_read_and_written_in_place(library):
    make, read = LIBRARIES[library]
    x = make(np.concatenate([X * 0, X], 3), "float32")[:, :, :, 5:]
    whole = make(np.zeros((2, 2, 8, 20), np.float32), "float32")
    upsample(x, out=whole[:, :, :, 10:])
    assert_array_equal(
        read(whole), np.concatenate([layer_result() * 0, layer_result()], 3)
    )


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_result_has_the_specs_strides_where_it_can(library):
    make, read = LIBRARIES[library]
    for strides, keepers in (
        ([160, 1, 20, 2], ("numpy", "torch")),
        ([160, 80, 10, -1], ("numpy",)),
    ):
        kernel = opsmith.compile(layer_spec(outputs={"Output": {"strides": strides}}))
        y = kernel(Input=make(X, "float32"), Filter=W)["Output"]
        assert_array_equal(read(y), layer_result())
        if library in keepers:
            assert [stride // 4 for stride in np.from_dlpack(y).strides] == strides


@pytest.mark.parametrize("library", LIBRARIES)
def test_an_empty_batch_gives_an_empty_result(library):
    make, _ = LIBRARIES[library]
    assert tuple(upsample(make(X[:0], "float32")).shape) == (0, 2, 8, 10)


@pytest.mark.parametrize(
    "x",
    [X[::-1, :, :, ::-1], np.asfortranarray(X), np.broadcast_to(X[:1], X.shape)],
    ids=["reversed", "fortran", "broadcast_and_read_only"],
)
def test_any_strides_are_taken(x):
    assert_array_equal(upsample(x), layer_result(x))
    layer = opsmith.compile(layer_spec()).bind(Filter=W)
    assert_array_equal(layer(Input=x)["Output"], layer_result(x))


@pytest.mark.parametrize(
    "dtype", [bool, np.uint8, np.int64, np.complex128, ml_dtypes.float8_e5m2]
)
def test_moves_keep_any_dtype(dtype):
    x = integers(3, 5, dtype=dtype)
    y = opsmith.transpose(x, axis=[1, 0])
    assert (y.dtype, y.tobytes()) == (x.dtype, x.T.tobytes())


def test_a_scalar_and_a_large_result_are_made():
    assert opsmith.transpose(np.array(7), axis=[]).tolist() == 7
    x = integers(1100, 1000)
    assert_array_equal(opsmith.transpose(x, axis=[1, 0]), x.T)


def test_the_buffer_protocol_gives_numpy():
    y = opsmith.pad_constant_like(bytes(3), array.array("h", [4, 5]))
    assert (y.dtype, y.tolist()) == (np.int16, [4, 5, 0])


@pytest.mark.parametrize("library", [torch, paddle])
def test_a_gradient_is_never_dropped_in_silence(library):
    w = LIBRARIES[library.__name__][0](W, "float32")
    w.requires_grad = True
    if library is torch:
        w = torch.nn.Parameter(w)
    with pytest.raises(
        opsmith.Error, match=f"Filter needs .* opsmith.{library.__name__}"
    ):
        upsample(X, w)
    with library.no_grad():
        assert_array_equal(upsample(X, w), layer_result())


@pytest.mark.parametrize(
    "alias",
    [lambda y: y, lambda y: y.detach(), lambda y: y[:], lambda y: {"Output": y}],
)
@pytest.mark.parametrize("library", ["torch", "paddle"])
def test_autograd_notices_a_write_to_what_it_saved(library, alias):
    make, _ = LIBRARIES[library]
    x, y, scale = (make(each, "float32") for each in (X, *2 * [layer_result()]))
    scale.requires_grad = True
    loss = (scale * y).sum()
    upsample(x + 1, out=alias(y))
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


@pytest.mark.parametrize("library", ["torch", "paddle"])
def test_autograd_lets_a_saved_input_be_read(library):
    make, read = LIBRARIES[library]
    x, y, scale = (make(each, "float32") for each in (X, layer_result(), X))
    scale.requires_grad = True
    loss = (scale * x).sum()
    upsample(x, out=y)
    loss.backward()
    assert_array_equal(read(scale.grad), X)


@pytest.mark.parametrize("library", ["torch", "paddle"])
def test_an_empty_output_may_be_given(library):
    make, _ = LIBRARIES[library]
    y = make(layer_result()[:0], "float32")
    assert upsample(make(X[:0], "float32"), out=y) is y


def test_an_inference_tensor_may_be_written():
    with torch.inference_mode():
        y = upsample(torch.tensor(X * 0))
        assert y.is_inference()
        assert_array_equal(upsample(X, out=y), layer_result())


def test_a_result_can_grow():
    y = upsample(torch.tensor(X))
    torch.add(torch.ones(10**6), 1, out=y.resize_(0))
    assert y.sum() == 2e6
    y = upsample(paddle.to_tensor(X))
    paddle.assign(paddle.ones([10**6]), y)
    assert y.numpy().sum() == 1e6


def test_a_result_can_grow_without_pytorchs_private_allocator():
    run("""
        import opsmith, torch
        del torch._C._dynamo.guards._empty_strided_cpu
        y = opsmith.conv2d_transpose(torch.tensor(X), W, strides=2)
        assert (y.resize_(10**6)[:320].numpy() == layer_result().ravel()).all()
    """)


def test_a_result_is_on_the_cpu_whatever_the_default_device():
    x = torch.tensor(X)
    with torch.device("meta"):
        y = upsample(x)
    assert_array_equal(y, layer_result())


COMPLEX = torch.ones(2, 2, dtype=torch.complex64)


@pytest.mark.parametrize(
    ("x", "words"),
    [
        (np.ones((2, 2), ">f4"), "byte order"),
        (np.ones((2, 2), object), "dtype object"),
        (np.ones((2, 2), "datetime64[s]"), "dtype datetime64"),
        (np.ones((2, 2), "f4,u1")["f0"], "strided array"),
        (np.zeros(17, np.uint8)[1:].view(np.float32).reshape(2, 2), "misaligned"),
        (COMPLEX.conj(), "X is a"),
        (COMPLEX.conj().imag, "X is a"),
        (torch.eye(2).to_sparse(), "strided array"),
        (torch.empty(2, 2, device="meta"), "X "),
        (None, "X"),
        ("text", "X is a str"),
    ],
)
def test_an_unusable_input_is_refused(x, words):
    with pytest.raises(opsmith.Error, match=words):
        opsmith.transpose(x, axis=[1, 0])


def test_an_unwritable_output_is_refused():
    y = layer_result()
    with pytest.raises(opsmith.Error, match="immutable"):
        upsample(X, out=jax.numpy.asarray(y))
    y.flags.writeable = False
    with pytest.raises(opsmith.Error, match="Output is read-only"):
        upsample(X, out=y)
    square = integers(4, 4)
    with pytest.raises(opsmith.Error, match="overlaps"):
        opsmith.transpose(square, axis=[1, 0], out=square)
