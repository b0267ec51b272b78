"""Eager PyTorch. In float64 it also gives the result that all must match."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from bench import inception
from bench.case import Case
from bench.contenders import Variant
from bench.convolution import Convolution

CHANNELS_LAST = {4: torch.channels_last, 5: torch.channels_last_3d}
ACTIVATIONS = {
    "identity": lambda y, _: y,
    "relu": lambda y, _: y.relu_(),
    "sigmoid": lambda y, _: y.sigmoid_(),
    "tanh": lambda y, _: y.tanh_(),
    "gelu": lambda y, _: torch.ops.aten.gelu_(y),
    "leaky_relu": lambda y, act: functional.leaky_relu_(y, act.alpha),
    "clip": lambda y, act: y.clamp_(act.alpha, act.beta),
}


def variants(case: Case, _outputs: object = None) -> Iterator[Variant]:
    return _BUILDERS[case.kind](case)


def expected_outputs(case: Case) -> list[Tensor]:
    """Does the arithmetic in float64, from the same rounded inputs."""
    if "Filter" in case.inputs:
        case = copy.copy(case)
        case.inputs = {
            slot: [t.double() for t in given]
            if isinstance(given, list)
            else given.double()
            for slot, given in case.inputs.items()
        }
    return next(variants(case)).results()


class _Geometry:
    """PyTorch pads both ends alike. The rest is a pad or crop of the larger side."""

    def __init__(self, conv: Convolution):
        padding, added, self.rest = [], [], []
        for begin, end, stride in zip(
            conv.pad_begin, conv.pad_end, conv.strides, strict=True
        ):
            fits = conv.transposed and 0 <= begin - end < stride
            padding.append(begin if fits else max(min(begin, end), 0))
            added.append(max(padding[-1] - end, 0))
            self.rest[:0] = [begin - padding[-1], end + added[-1] - padding[-1]]
        self.arguments = (
            conv.strides,
            padding,
            conv.dilations,
            conv.transposed,
            added,
            conv.groups,
        )

    def pad(self, tensor: Tensor, sign: int = 1) -> Tensor:
        if not any(self.rest):
            return tensor
        return functional.pad(tensor, [sign * pad for pad in self.rest])


def _convolve(x, weights, bias, conv: Convolution, geometry: _Geometry) -> Tensor:
    if conv.transposed:
        y = geometry.pad(torch.convolution(x, weights, bias, *geometry.arguments), -1)
    else:
        y = torch.convolution(geometry.pad(x), weights, bias, *geometry.arguments)
    return ACTIVATIONS[conv.activation.name](y, conv.activation)


def _layouts(rank: int):
    """Yields each label with a function that puts a tensor in that layout."""
    yield "as given", lambda tensor: tensor
    if rank in CHANNELS_LAST:
        yield (
            "channels last",
            partial(Tensor.contiguous, memory_format=CHANNELS_LAST[rank]),
        )


def _to_user(conv: Convolution, tensor: Tensor) -> Tensor:
    return (tensor.movedim(1, -1) if conv.channels_last else tensor).contiguous()


def _conv(case: Case):
    conv, geometry = case.conv, _Geometry(case.conv)
    x, bias = conv.channels_first(case.inputs["Input"]), case.inputs.get("Bias")

    def call(lay_out, weights):
        return [_to_user(conv, _convolve(lay_out(x), weights, bias, conv, geometry))]

    for label, lay_out in _layouts(x.ndim):
        weights = case.inputs["Filter"]
        if case.is_constant("Filter"):
            weights = lay_out(weights)
        yield Variant(label, partial(call, lay_out, weights))


def _conv_grad(case: Case):
    conv, geometry = case.conv, _Geometry(case.conv)
    x, dy = (
        conv.channels_first(case.inputs[slot]) for slot in ("Input", "Output@GRAD")
    )
    mask = [slot in case.gradients for slot in ("Input", "Filter", "Bias")]
    backward = torch.ops.aten.convolution_backward.default

    def call(lay_out):
        padded = (geometry.pad(dy), x) if conv.transposed else (dy, geometry.pad(x))
        dx, *others = backward(
            *map(lay_out, padded),
            case.inputs["Filter"],
            [dy.shape[1]],
            *geometry.arguments,
            mask,
        )
        wanted = [
            t.contiguous() for t, used in zip(others, mask[1:], strict=True) if used
        ]
        if mask[0]:
            wanted.insert(
                0, _to_user(conv, dx if conv.transposed else geometry.pad(dx, -1))
            )
        return wanted

    for label, lay_out in _layouts(x.ndim):
        yield Variant(label, partial(call, lay_out))


class _Primitives:
    @staticmethod
    def convolve(x, weights, bias, conv):
        return _convolve(x, weights, bias, conv, _Geometry(conv))

    @staticmethod
    def pool(x, kind):
        if kind == "max":
            return functional.max_pool2d(x, 3, 1, 1)
        return functional.avg_pool2d(x, 3, 1, 1, count_include_pad=kind == "inclusive")

    @staticmethod
    def channels(x, begin, end):
        return x[:, begin:end]


def _inception(case: Case):
    x = case.inputs["Input"]

    def call(lay_out, block):
        branches = inception.branches(block, _Primitives, lay_out(x))
        return [torch.cat(branches, 1).contiguous()]

    for label, lay_out in _layouts(x.ndim):
        block = copy.copy(case)
        block.inputs = case.inputs | {"Filter": [*map(lay_out, case.inputs["Filter"])]}
        yield Variant(label, partial(call, lay_out, block))


def _copy(view: Tensor):
    out = torch.empty(view.shape, dtype=view.dtype)
    yield Variant("copy_", partial(out.copy_, view), [out])


def _transpose(case: Case):
    x, axes = case.permutation
    return _copy(x.permute(axes))


def _pad(case: Case):
    y, value = case.inputs["Y"], case.pad_value
    out = torch.empty(case.inputs["X"].shape, dtype=y.dtype)
    corner = [slice(extent) for extent in y.shape]
    inside = out[tuple(corner)]
    margins = [
        out[(*corner[:axis], slice(y.shape[axis], None))] for axis in range(y.ndim)
    ]

    def call(filled):
        for part in filled:
            part.fill_(value)
        inside.copy_(y)

    yield Variant("fill all", partial(call, [out]), [out])
    yield Variant(
        "fill margins", partial(call, [m for m in margins if m.numel()]), [out]
    )


def _pad_grad(case: Case):
    return _copy(case.inputs["Out@GRAD"][tuple(map(slice, case.inputs["Y"].shape))])


def _unpool(case: Case):
    x, indices = case.inputs["X"], case.inputs["Indices"].long()
    out = torch.empty(case.unpooled_shape, dtype=x.dtype)
    planes, flat_indices, values = out.flatten(2), indices.flatten(2), x.flatten(2)
    yield Variant(
        "scatter_", lambda: planes.zero_().scatter_(2, flat_indices, values), [out]
    )
    if x.is_floating_point():
        # The 2D op sees only flat planes, so it serves 3D as well.
        unpool = partial(torch._C._nn.max_unpool2d, out=planes.unsqueeze(2))
        rows = (values.unsqueeze(2), flat_indices.unsqueeze(2))
        yield Variant("max_unpool", partial(unpool, *rows, [1, planes.shape[2]]), [out])


def _unpool_grad(case: Case):
    planes, indices = case.inputs["Out@GRAD"].flatten(2), case.inputs["Indices"].long()
    out = torch.empty(indices.shape, dtype=planes.dtype)
    gather = partial(torch.gather, planes, 2, indices.flatten(2), out=out.flatten(2))
    yield Variant("gather", gather, [out])


_BUILDERS = {
    "conv": _conv,
    "conv_grad": _conv_grad,
    "inception": _inception,
    "transpose": _transpose,
    "transpose_grad": _transpose,
    "pad": _pad,
    "pad_grad": _pad_grad,
    "unpool": _unpool,
    "unpool_grad": _unpool_grad,
}
