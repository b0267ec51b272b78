"""Reads the arguments that layers take."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy

from opsmith._core import Error
from opsmith._layers.kernels import Op, Shape, find_op

MATHS = ("default", "direct", "tf32")


def check_math(math: object) -> None:
    """The stock op would otherwise serve a call whose `math` a kernel refuses."""
    if not isinstance(math, str) or math not in MATHS:
        choices = ", ".join(f'"{name}"' for name in MATHS)
        raise Error(f"math is {math!r}, but must be one of {choices}")


def are_plain(values: Iterable[Any]) -> bool:
    """Whether these are only ints, words and None, alone or in flat tuples.

    No other arguments may be a cache's key. True and 1.0 equal 1, and would find what
    it left there, though a framework refuses them.
    """
    for value in values:
        for item in value if type(value) is tuple else (value,):
            if type(item) is not int and type(item) is not str and item is not None:
                return False
    return True


def per_axis(value: Any, dims: int, symbol: type = int) -> Shape | None:
    """Returns an int or a `symbol` for each axis, or None for any other form."""
    items = value if isinstance(value, (tuple, list)) else (value,) * dims
    # NumPy's integers are common among sizes.
    values = tuple(
        int(item) if isinstance(item, numpy.integer) else item for item in items
    )
    is_usual = len(values) == dims and all(
        type(item) in (int, symbol) for item in values
    )
    return values if is_usual else None


class Window(NamedTuple):
    """The pooling that is undone, and the spatial extents of the result."""

    kernel_size: Shape
    stride: Shape
    padding: Shape
    output_size: Shape

    def has_usual_size(self, shape: Sequence[int]) -> bool:
        return self.output_size == _usual_size(shape[2:], *self[:3])

    def as_plane(self) -> Window:
        """Gives a window of one axis a leading one, since the ops need two."""
        kernel_size, stride, padding, size = self
        return Window((1, *kernel_size), (1, *stride), (0, *padding), (1, *size))

    def op(self, shape: Sequence[int], output: str) -> Op:
        """Returns the op for an input of `shape`. `output` is "Out" or "X@GRAD"."""
        return find_op(
            "unpool" + "3d" * (len(shape) == 5) + "_grad" * (output != "Out"),
            output,
            ksize=self.kernel_size,
            strides=self.stride,
            paddings=self.padding,
            # Without it, one kernel can serve inputs of any size.
            output_size=None if self.has_usual_size(shape) else self.output_size,
        )


def _usual_size(extents: Sequence[int], *window: Shape) -> Shape:
    axes = zip(extents, *window, strict=True)
    return tuple((n - 1) * stride - 2 * pad + size for n, size, stride, pad in axes)


def read_window(
    extents: Sequence[int],
    settings: Sequence[Any],
    read: Callable[[Any, int], Shape | None] = per_axis,
) -> Window | None:
    """Returns None unless both frameworks allow these fields for `extents`."""
    dims, (kernel_size, stride, padding, wanted) = len(extents), settings
    sizes, pads = read(kernel_size, dims), read(padding, dims)
    steps = sizes if stride is None else read(stride, dims)
    if not (sizes and steps and pads):
        return None
    usual = _usual_size(extents, sizes, steps, pads)
    if wanted is None:
        return Window(sizes, steps, pads, usual)
    if not isinstance(wanted, (tuple, list)) or len(wanted) not in (dims, dims + 2):
        return None
    size = read(wanted[-dims:], dims)
    if size is None or any(
        not base - step < extent < base + step
        for extent, base, step in zip(size, usual, steps, strict=True)
    ):
        return None
    return Window(sizes, steps, pads, size)
