"""Each op against PaddlePaddle, forward and backward, on random attributes.

Paddle's operators are called directly, since its functional layer hides some
attributes. Ops that it no longer has are composed from those that it has.
"""

import os

import numpy as np
import paddle
import paddle.nn.functional as F
import pytest
from harness import assert_close, assert_equal, run
from paddle import _C_ops

paddle.set_device("cpu")


@pytest.fixture(params=range(int(os.environ.get("OPSMITH_TEST_SEEDS", "6"))))
def rng(request):
    return np.random.default_rng(list(request.node.name.encode()))


def draw(rng, least, most, count):
    return rng.integers(least, most, count, endpoint=True).tolist()


def differentiate(function, arrays, rng):
    """Returns Paddle's output, a random gradient of it, and those of `arrays`."""
    tensors = [paddle.to_tensor(array, stop_gradient=False) for array in arrays]
    output = function(*tensors)
    incoming = rng.standard_normal(output.shape)
    gradients = paddle.grad(output, tensors, paddle.to_tensor(incoming))
    return output.numpy(), incoming, [gradient.numpy() for gradient in gradients]


def random_convolution(op, axes, rng):
    """Returns the slots and attributes of a problem whose output is not empty."""
    groups, channels_in, channels_out = draw(rng, 1, 4, 3)
    if op.startswith("depthwise"):
        channels_in = channels_out = 1
    taps, extents = draw(rng, 1, 4, axes), draw(rng, 7, 10, axes)
    attrs = {
        "strides": draw(rng, 1, 3, axes),
        "dilations": draw(rng, 1, 2, axes),
        "paddings": draw(rng, 0, 3, rng.choice([axes, 2 * axes])),
        "padding_algorithm": str(rng.choice(["EXPLICIT", "EXPLICIT", "SAME", "VALID"])),
        "groups": groups,
        "data_format": str(rng.choice(["NCHW", "NHWC"])),
    }
    x = rng.standard_normal([2, groups * channels_in, *extents])
    if attrs["data_format"] == "NHWC":
        x = np.moveaxis(x, 1, -1).copy()
    if op.endswith("transpose"):
        filter_shape = [groups * channels_in, channels_out, *taps]
    else:
        filter_shape = [groups * channels_out, channels_in, *taps]
    weights, bias = (
        rng.standard_normal(filter_shape),
        rng.standard_normal(groups * channels_out),
    )
    return {"Input": x, "Filter": weights, "Bias": bias}, attrs


def paddle_convolution(op, attrs, x, weights, bias):
    is_last = attrs["data_format"] == "NHWC"
    if x.ndim == 3:
        # Paddle runs sequences as images of height 1.
        height = 1 if is_last else 2
        lifted = attrs | {"paddings": [0] * len(attrs["paddings"]) + attrs["paddings"]}
        for key, value in (
            ("strides", 1),
            ("dilations", 1),
            ("output_padding", 0),
            ("output_size", 1),
        ):
            if key in attrs:
                lifted[key] = [value, *attrs[key]]
        image = paddle_convolution(
            op.replace("1d", "2d"),
            lifted,
            x.unsqueeze(height),
            weights.unsqueeze(2),
            bias,
        )
        return image.squeeze(height)

    # Only conv3d knows NDHWC. conv3d_transpose takes it for channels first.
    layout = "NDHWC" if op == "conv3d" and is_last else attrs["data_format"]
    rest = [attrs["padding_algorithm"], attrs["groups"], attrs["dilations"], layout]
    if op == "conv2d":
        rest[1:3] = attrs["dilations"], attrs["groups"]
    if op.endswith("transpose"):
        rest[:0] = attrs.get("output_padding", []), attrs.get("output_size", [])
    sums = getattr(_C_ops, op)(x, weights, attrs["strides"], attrs["paddings"], *rest)
    return sums + (bias if is_last else bias.reshape([-1] + [1] * (x.ndim - 2)))


@pytest.mark.parametrize(
    ("op", "axes"),
    [(f"conv{axes}d{kind}", axes) for kind in ("_transpose", "") for axes in (1, 2, 3)]
    + [("depthwise_conv2d_transpose", 2)],
)
def test_convolution(op, axes, rng):
    slots, attrs = random_convolution(op, axes, rng)
    if op.endswith("transpose") and rng.random() < 2 / 3:
        added = rng.integers(attrs["strides"])
        if rng.random() < 1 / 2:
            attrs["output_padding"] = added.tolist()
        else:
            shape = paddle_convolution(
                op, attrs, *map(paddle.to_tensor, slots.values())
            ).shape
            base = shape[1:-1] if attrs["data_format"] == "NHWC" else shape[2:]
            attrs["output_size"] = (added + list(base)).tolist()

    output, incoming, gradients = differentiate(
        lambda *tensors: paddle_convolution(op, attrs, *tensors), slots.values(), rng
    )
    assert_close(run(op, slots, attrs)["Output"], output)
    ours = run(f"{op}_grad", slots | {"Output@GRAD": incoming}, attrs)
    for slot, gradient in zip(slots, gradients, strict=True):
        assert_close(ours[f"{slot}@GRAD"], gradient)


# Each is a function, and the attributes that mean the same.
ACTIVATIONS = {
    "identity": (lambda x: x, {}),
    "relu": (F.relu, {}),
    "leaky_relu": (F.leaky_relu, {}),
    "relu6": (F.relu6, {}),
    "clip": (lambda x: paddle.clip(x, -1, 2), {"fuse_alpha": -1, "fuse_beta": 2}),
    "abs": (paddle.abs, {}),
    "sqrt": (paddle.sqrt, {}),
    "sigmoid": (F.sigmoid, {}),
    "hard_sigmoid": (F.hardsigmoid, {}),
    "swish": (F.swish, {}),
    "hard_swish": (F.hardswish, {}),
    "tanh": (paddle.tanh, {}),
    "mish": (F.mish, {}),
    "gelu": (F.gelu, {}),
    "gelu_erf": (F.gelu, {}),
    "gelu_tanh": (lambda x: F.gelu(x, approximate=True), {}),
}


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_fused_activation(name):
    function, attrs = ACTIVATIONS[name]
    x = np.linspace(-9, 9, 181, dtype=np.float32).reshape(1, 1, -1)
    slots = {"Input": x, "Filter": np.ones((1, 1, 1), np.float32)}
    ours = run("conv1d_transpose", slots, attrs | {"fuse_activation": name})
    assert_close(ours["Output"], function(paddle.to_tensor(x)).numpy())


def test_inception(rng):
    channels, first, c1, passed, half, fourth = draw(rng, 1, 6, 6)
    c2 = int(rng.integers(1, 2 * half))
    shapes = [
        (first, channels, 1, 1),
        (c1 + 2 * passed, channels, 1, 1),
        (2 * half, passed, 3, 3),
        (fourth, 2 * half - c2, 3, 3),
    ]
    slots = {
        "Input": rng.standard_normal([2, channels, *draw(rng, 1, 9, 2)]),
        "Filter": [rng.standard_normal(shape) for shape in shapes],
        "Bias": [rng.standard_normal(shape[0]) for shape in shapes],
    }
    attrs = {
        "pooling_type": str(rng.choice(["max", "avg"])),
        "exclusive": bool(rng.integers(2)),
        "activation": str(rng.choice(["identity", "relu", "relu6", "sigmoid", "tanh"])),
    }

    def layer(number, image, **options):
        weights, bias = (
            paddle.to_tensor(slots[slot][number]) for slot in ("Filter", "Bias")
        )
        return ACTIVATIONS[attrs["activation"]][0](
            F.conv2d(image, weights, bias, **options)
        )

    x = paddle.to_tensor(slots["Input"])
    if attrs["pooling_type"] == "max":
        p = F.max_pool2d(x, 3, 1, 1)
    else:
        p = F.avg_pool2d(x, 3, 1, 1, exclusive=attrs["exclusive"])
    b = layer(1, x)
    t = layer(2, b[:, c1:], padding=1, groups=2)
    parts = [layer(0, p), b[:, :c1], t[:, :c2], layer(3, t[:, c2:], padding=1)]

    ours = run("conv2d_inception_fusion", slots, attrs, ["Output", "TempOutput"])
    assert_close(ours["Output"], paddle.concat(parts, axis=1).numpy())
    for temporary, expected in zip(ours["TempOutput"], (p, t), strict=True):
        assert_close(temporary, expected.numpy())


@pytest.mark.parametrize(("op", "axes"), [("unpool", 2), ("unpool3d", 3)])
def test_unpool(op, axes, rng):
    ksize, strides, pads = (
        draw(rng, 2, 3, axes),
        draw(rng, 1, 3, axes),
        draw(rng, 0, 1, axes),
    )
    attrs = {"ksize": ksize, "strides": strides, "paddings": pads}
    extents = np.array(draw(rng, 3, 6, axes))
    size = ((extents - 1) * strides - 2 * np.array(pads) + ksize).tolist()
    if rng.random() < 1 / 2:
        size = attrs["output_size"] = draw(rng, 2, 12, axes)
    x = rng.standard_normal([2, 3, *extents])
    indices = rng.integers(
        np.prod(size), size=x.shape, dtype=rng.choice([np.int32, np.int64])
    )

    def unpool(tensor):
        return getattr(_C_ops, op)(
            tensor, paddle.to_tensor(indices), ksize, strides, pads, size, "NCHW"
        )

    output, incoming, (gradient,) = differentiate(unpool, [x], rng)
    slots = {"X": x, "Indices": indices}
    assert_equal(run(op, slots, attrs)["Out"], output)
    assert_equal(
        run(f"{op}_grad", slots | {"Out@GRAD": incoming}, attrs)["X@GRAD"], gradient
    )


@pytest.mark.parametrize("op", ["transpose", "transpose2"])
def test_transpose(op, rng):
    rank = int(rng.integers(1, 7))
    x = rng.standard_normal(draw(rng, 1, 6, rank))
    attrs = {
        "axis": (rng.permutation(rank) - rank * rng.integers(2, size=rank)).tolist()
    }
    output, incoming, (gradient,) = differentiate(
        lambda tensor: _C_ops.transpose(tensor, attrs["axis"]), [x], rng
    )
    assert_equal(run(op, {"X": x}, attrs)["Out"], output)
    assert_equal(run(f"{op}_grad", {"Out@GRAD": incoming}, attrs)["X@GRAD"], gradient)


def test_pad_constant_like(rng):
    rank = int(rng.integers(1, 7))
    y, ends = rng.standard_normal(draw(rng, 1, 5, rank)), draw(rng, 0, 3, rank)
    attrs = {"pad_value": draw(rng, -8, 8, 1)[0] / 4}
    pads = [amount for end in ends for amount in (0, end)]
    output, incoming, (gradient,) = differentiate(
        lambda tensor: _C_ops.pad(tensor, pads, attrs["pad_value"]), [y], rng
    )
    assert_equal(
        run("pad_constant_like", {"X": incoming, "Y": y}, attrs)["Out"], output
    )
    ours = run("pad_constant_like_grad", {"Y": y, "Out@GRAD": incoming}, attrs)
    assert_equal(ours["Y@GRAD"], gradient)
