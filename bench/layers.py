"""Random layers like those of real models, to test speed on shapes never tuned to."""

from __future__ import annotations

import math
from collections.abc import Callable
from random import Random

#: A layer is drawn again until it takes between microseconds and tens of milliseconds.
FLOPS = (2e7, 1e10)
ELEMENTS = (2e4, 1.6e7)

CHANNELS = [8, 16, 19, 24, 32, 40, 48, 64, 80, 96, 128, 160, 192, 256, 320, 512]
FEW_CHANNELS = [1, 2, 3, 4]
BATCHES = [1, 1, 1, 2, 3, 4, 8, 16, 32]
FORMATS = {1: ("NCL", "NLC"), 2: ("NCHW", "NHWC"), 3: ("NCDHW", "NDHWC")}
ELEMENT_TYPES = ["float32"] * 5 + ["float16", "uint8", "int64"]
#: Kernel size, stride, padding and output padding, by the number of spatial axes.
UPSAMPLERS = {
    1: [(4, 2, 1, 0), (8, 4, 2, 0), (10, 5, 3, 1), (16, 8, 4, 0), (3, 2, 1, 1)],
    2: [(2, 2, 0, 0), (4, 2, 1, 0), (4, 2, 1, 0), (3, 2, 1, 1), (5, 2, 2, 1),
        (3, 1, 1, 0), (4, 4, 0, 0), (8, 4, 2, 0), (6, 3, 2, 1)],
    3: [(2, 2, 0, 0), (4, 2, 1, 0), (3, 2, 1, 1)],
}  # fmt: skip


def draw(family: str, count: int, seed: int) -> list[dict]:
    rng, specs = Random(f"{family} {seed}"), []
    while len(specs) < count:
        if spec := _FAMILIES[family](rng):
            specs.append(spec | {"name": f"{len(specs)}_{spec['name']}"})
    return specs


def _within(value: float, bounds: tuple[float, float]) -> bool:
    return bounds[0] <= value <= bounds[1]


def _extent(rng: Random, low: int, high: int) -> int:
    """Draws evenly on a log scale, and half the time rounds to a power of two."""
    power = rng.uniform(math.log2(low), math.log2(high))
    return round(2 ** rng.choice([power, round(power)]))


def _image(rng: Random, axes: int) -> list[int]:
    low, high = {1: (64, 16384), 2: (4, 256), 3: (4, 40)}[axes]
    side = _extent(rng, low, high)
    return [
        rng.choice([side, side, _extent(rng, max(low, side // 2), side + 1)])
        for _ in range(axes)
    ]


def _label(*parts) -> str:
    return "_".join(
        "x".join(map(str, p)) if isinstance(p, list) else str(p) for p in parts
    )


def _weights(*shape: int) -> dict:
    return {"shape": list(shape), "constant": True}


def _convolution(rng: Random, transposed: bool, gradient: bool = False) -> dict | None:
    axes, batch = rng.choice([1, 2, 2, 2, 2, 3]), rng.choice(BATCHES)
    inputs, outputs, groups = rng.choice(CHANNELS), rng.choice(CHANNELS), 1
    kind = rng.choice(["dense"] * 6 + ["few", "few", "depthwise", "grouped"])
    if kind == "few":
        few = rng.choice(FEW_CHANNELS)
        inputs, outputs = (inputs, few) if transposed else (few, outputs)
    elif kind != "dense":
        groups = (
            inputs
            if kind == "depthwise"
            else math.gcd(inputs, rng.choice([2, 4, 8, 32]))
        )
        outputs = inputs

    image = _image(rng, axes)
    if transposed:
        size, stride, pad, added = rng.choice(UPSAMPLERS[axes])
        attrs = {"output_padding": added}
        result = [(extent - 1) * stride + size - 2 * pad + added for extent in image]
        filter_shape = [inputs, outputs // groups]
    else:
        size = rng.choice({1: [3, 7, 11], 2: [1, 3, 3, 3, 5, 7], 3: [1, 3]}[axes])
        stride, dilation = rng.choice(
            [(1, 1)] * 3 + [(2, 1), (1, rng.choice([2, 3, 5]))]
        )
        pad, attrs = size // 2 * dilation, {"dilations": dilation}
        result = [(extent - 1) // stride + 1 for extent in image]
        filter_shape = [outputs, inputs // groups]
    filter_shape += [size] * axes

    flops = 2 * batch * math.prod(filter_shape + (image if transposed else result))
    largest = batch * max(inputs * math.prod(image), outputs * math.prod(result))
    if not _within(flops, FLOPS) or not _within(largest, ELEMENTS):
        return None

    last = rng.random() < 0.4
    attrs |= {
        "strides": stride,
        "paddings": pad,
        "groups": groups,
        "data_format": FORMATS[axes][last],
    }

    def activations(channels, extents):
        return {
            "shape": [batch, *extents, channels]
            if last
            else [batch, channels, *extents]
        }

    slots = {"Input": activations(inputs, image), "Filter": _weights(*filter_shape)}
    if gradient:
        slots |= {
            "Filter": {"shape": filter_shape},
            "Output@GRAD": activations(outputs, result),
        }
    elif rng.random() < 0.6:
        slots["Bias"] = _weights(outputs)
        attrs["fuse_activation"] = rng.choice(
            ["identity", "relu", "relu", "leaky_relu", "tanh"]
        )
    return {
        "name": _label(
            slots["Input"]["shape"],
            f"to{outputs}_k{size}s{stride}g{groups}",
            attrs["data_format"],
        ),
        "op": f"conv{axes}d" + "_transpose" * transposed + "_grad" * gradient,
        "inputs": slots,
        "attrs": attrs,
    }


def _inception(rng: Random) -> dict | None:
    shape = [rng.choice(BATCHES), rng.choice(CHANNELS[4:]), *_image(rng, 2)]
    unit = rng.choice([4, 6, 8, 16, 32])
    a, b_kept, half, t_kept, t_passed, d = (unit * rng.randint(1, 4) for _ in range(6))
    filters = [
        [a, shape[1], 1, 1],
        [b_kept + 2 * half, shape[1], 1, 1],
        [t_kept + t_passed, half, 3, 3],
        [d, t_passed, 3, 3],
    ]
    pixels = math.prod(shape) // shape[1]
    flops = 2 * pixels * sum(map(math.prod, filters))
    if not _within(flops, FLOPS) or not _within(math.prod(shape), ELEMENTS):
        return None
    return {
        "name": _label(shape, "to", [f[0] for f in filters]),
        "op": "conv2d_inception_fusion",
        "inputs": {
            "Input": {"shape": shape},
            "Filter": [_weights(*f) for f in filters],
            "Bias": [_weights(f[0]) for f in filters],
        },
        "attrs": {
            "pooling_type": rng.choice(["max", "avg"]),
            "activation": rng.choice(["relu", "relu", "relu6", "sigmoid"]),
        },
    }


def _any_shape(rng: Random, rank: int) -> list[int]:
    """Mixes short axes with long ones. At high ranks only the short ones fit."""
    longest = max(6, round(4096 ** (2 / max(rank, 2)) * 2))
    return [
        rng.randint(2, 5) if rng.random() < 0.3 else _extent(rng, 3, longest)
        for _ in range(rank)
    ]


def _transpose(rng: Random) -> dict | None:
    rank = rng.choice([2, 3, 3, 4, 4, 4, 5, 5, 6, 8, 10])
    shape, dtype = _any_shape(rng, rank), rng.choice(ELEMENT_TYPES)
    axes = rng.sample(range(rank), rank)
    if axes == sorted(axes) or not _within(math.prod(shape), ELEMENTS):
        return None
    return {
        "name": _label(shape, "".join(map(str, axes)), dtype),
        "op": "transpose2",
        "inputs": {"X": {"shape": shape, "dtype": dtype}},
        "attrs": {"axis": axes},
    }


def _pad(rng: Random) -> dict | None:
    inner, dtype = _any_shape(rng, rng.randint(2, 6)), rng.choice(ELEMENT_TYPES)
    outer = [n + rng.choice([0, 0, 0, 1, 2, -n % 8, rng.randint(0, n)]) for n in inner]
    if outer == inner or not _within(math.prod(outer), ELEMENTS):
        return None
    slot, suffix = rng.choice([("X", ""), ("Out@GRAD", "_grad")])
    return {
        "name": _label(inner, "in", outer, dtype) + suffix,
        "op": "pad_constant_like" + suffix,
        "inputs": {
            "Y": {"shape": inner, "dtype": dtype},
            slot: {"shape": outer, "dtype": dtype},
        },
        "attrs": {"pad_value": rng.choice([0, 1])},
    }


def _unpool(rng: Random) -> dict | None:
    axes = rng.choice([2, 2, 2, 3])
    size, stride, pad = rng.choice(
        [(2, 2, 0)] * 4 + [(3, 2, 0), (3, 2, 1), (3, 3, 0), (4, 4, 0)]
    )
    planes, image = [rng.choice(BATCHES), rng.choice(CHANNELS)], _image(rng, axes)
    odd = rng.choice([0, 0, 1])
    result = [(extent - 1) * stride - 2 * pad + size + odd for extent in image]
    if not _within(math.prod(planes + result), ELEMENTS):
        return None
    index_type, suffix = rng.choice(["int32", "int64"]), rng.choice(["", "_grad"])
    slots = {
        "X": {"shape": planes + image},
        "Indices": {"shape": planes + image, "dtype": index_type},
    }
    if suffix:
        slots["Out@GRAD"] = {"shape": planes + result}
    return {
        "name": _label(planes + image, f"k{size}s{stride}p{pad}", index_type) + suffix,
        "op": ("unpool" if axes == 2 else "unpool3d") + suffix,
        "inputs": slots,
        "attrs": {
            "ksize": size,
            "strides": stride,
            "paddings": pad,
            "output_size": result,
        },
    }


_FAMILIES: dict[str, Callable[[Random], dict | None]] = {
    "conv": lambda rng: _convolution(rng, transposed=False),
    "conv_transpose": lambda rng: _convolution(rng, transposed=True),
    "conv_transpose_grad": lambda rng: _convolution(
        rng, transposed=True, gradient=True
    ),
    "inception": _inception,
    "pad": _pad,
    "transpose": _transpose,
    "unpool": _unpool,
}
