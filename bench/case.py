"""A spec with seeded inputs, and what the peers need to know of it."""

from __future__ import annotations

import math
from functools import cached_property

import torch
from torch import Tensor

from bench.convolution import Convolution, per_axis


class Case:
    """`kind` is the op less its rank and flavour, such as "conv_grad"."""

    def __init__(self, spec: dict, target: str):
        self.spec, self.target = spec, target
        self.op: str = spec["op"]
        self.name: str = spec.get("name", self.op)
        self.attrs: dict = spec.get("attrs", {})
        stems = ("inception", "conv", "transpose", "unpool", "pad")
        stem = next((stem for stem in stems if stem in self.op), None)
        if stem is None:
            raise ValueError(f"the peers have no op {self.op!r}")
        self.kind = stem + "_grad" * self.op.endswith("_grad")

        torch.manual_seed(0)
        self.inputs = {
            slot: [*map(_draw, given)] if isinstance(given, list) else _draw(given)
            for slot, given in spec["inputs"].items()
        }
        if "Filter" in self.inputs:
            self._scale_filters()
        if "Indices" in self.inputs:
            self._draw_pooling_indices()

    def is_constant(self, slot: str) -> bool:
        tensors = as_list(self.spec["inputs"][slot])
        return all(tensor.get("constant", False) for tensor in tensors)

    @cached_property
    def conv(self) -> Convolution:
        shape, taps = self.inputs["Input"].shape, self.inputs["Filter"].shape[2:]
        return Convolution.from_spec(self.op, self.attrs, shape, taps)

    @cached_property
    def gradients(self) -> list[str]:
        """The slots whose gradient a convolution's `_grad` op is asked for."""
        slots = [slot for slot in ("Input", "Filter", "Bias") if slot in self.inputs]
        wanted = self.spec.get("outputs")
        return [slot for slot in slots if not wanted or f"{slot}@GRAD" in wanted]

    @cached_property
    def permutation(self) -> tuple[Tensor, list[int]]:
        """What a transpose, or its gradient, permutes and how."""
        axes = [axis % len(self.attrs["axis"]) for axis in self.attrs["axis"]]
        if self.kind == "transpose":
            return self.inputs["X"], axes
        return self.inputs["Out@GRAD"], [axes.index(i) for i in range(len(axes))]

    @cached_property
    def pad_value(self) -> float | int:
        value = self.attrs.get("pad_value", 0)
        return float(value) if self.inputs["Y"].is_floating_point() else int(value)

    @cached_property
    def unpooled_shape(self) -> list[int]:
        shape = self.inputs["Indices"].shape
        extents = self.attrs.get("output_size") or [
            (extent - 1) * stride - 2 * padding + size
            for extent, size, stride, padding in self._pooling_axes()
        ]
        return [*shape[:2], *extents]

    def _pooling_axes(self) -> list[tuple[int, ...]]:
        extents = self.inputs["Indices"].shape[2:]
        defaults = {"ksize": 1, "strides": 1, "paddings": 0}
        values = (
            per_axis(self.attrs, key, default, len(extents))
            for key, default in defaults.items()
        )
        return list(zip(extents, *values, strict=True))

    def _scale_filters(self) -> None:
        """Keeps the sums near 1, where the error bounds apply."""
        for weights in as_list(self.inputs["Filter"]):
            fan_in = weights[0].numel()
            if "transpose" in self.op:
                fan_in = weights[:, 0].numel() / self.conv.groups
            weights /= math.sqrt(fan_in)

    def _draw_pooling_indices(self) -> None:
        """Points each index into its window. Duplicates agree, as after pooling."""
        indices = self.inputs["Indices"]
        flat = torch.zeros(indices.shape, dtype=torch.int64)
        axes = zip(self._pooling_axes(), self.unpooled_shape[2:], strict=True)
        for axis, ((extent, size, stride, padding), limit) in enumerate(axes, 2):
            starts = torch.arange(extent) * stride - padding
            starts = starts.view(-1, *[1] * (indices.ndim - axis - 1))
            positions = starts + torch.randint(size, indices.shape)
            flat = flat * limit + positions.clamp(0, limit - 1)
        indices.copy_(flat)
        if self.kind == "unpool":
            values = self.inputs["X"]
            planes = _fill(self.unpooled_shape, values.dtype).flatten(2)
            values.copy_(planes.gather(2, flat.flatten(2)).view(values.shape))


def as_list(slot):
    return slot if isinstance(slot, list) else [slot]


def dtype_name(tensor: Tensor) -> str:
    return str(tensor.dtype).removeprefix("torch.")


def _fill(shape: list[int], dtype: torch.dtype) -> Tensor:
    if dtype.is_floating_point or dtype.is_complex:
        return torch.randn(shape, dtype=dtype)
    return torch.randint(100, shape).to(dtype)


def _draw(tensor: dict) -> Tensor:
    if "strides" in tensor or any(extent in (-1, None) for extent in tensor["shape"]):
        raise ValueError(f"the peers need a dense tensor of known shape, not {tensor}")
    return _fill(tensor["shape"], getattr(torch, tensor.get("dtype", "float32")))
