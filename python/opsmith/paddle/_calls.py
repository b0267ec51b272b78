"""Sends a call to a kernel or to the stock op.

Whatever is malformed goes to the stock op, which then raises its own error.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy
import paddle
from paddle import Tensor
from paddle.base.dygraph.base import in_sot_simulation_mode, in_to_static_mode
from paddle.jit.sot.utils.utils import no_eval_frame
from paddle.nn import functional as stock
from paddle.nn.functional.conv import _update_padding_nd

from opsmith._core import Error
from opsmith._layers.arguments import are_plain, check_math, per_axis, read_window
from opsmith._layers.gradients import OUTPUT, OUTPUT_NAMES
from opsmith._layers.kernels import Op, Sizing, convolution_op, dtype_name
from opsmith._layers.reports import EMPTY, FIXED_SIZE, UNUSUAL
from opsmith.paddle import _autograd

#: By the number of spatial axes: channels first, and channels last.
LAYOUTS = {1: ("NCL", "NLC"), 2: ("NCHW", "NHWC"), 3: ("NCDHW", "NDHWC")}

#: A result, and why the stock op computed it, if it did.
Outcome = tuple[Tensor, str | None]


class Convolution(NamedTuple):
    """The arguments of a functional convolution, as the caller gave them."""

    dims: int
    stride: Any
    padding: Any
    dilation: Any
    groups: Any
    data_format: Any
    transposed: bool = False
    output_padding: Any = 0
    output_size: Any = None


def is_eager() -> bool:
    return paddle.in_dynamic_mode() and not (
        in_to_static_mode() or in_sot_simulation_mode()
    )


def obstacle(*tensors: Any, multiplies: bool = True) -> str | None:
    """Says why no kernel can take these tensors now."""
    if not is_eager():
        return "a static graph was being built"
    for tensor in tensors:
        if not isinstance(tensor, Tensor) or not tensor.is_dense() or tensor.is_dist():
            return "a tensor is not a dense one"
        if not tensor.place.is_cpu_place():
            return f"the device is {tensor.place}"
        if multiplies and tensor.dtype not in (paddle.float32, paddle.float64):
            return f"Paddle's CPU ops do not take {dtype_name(tensor)}"
        if 0 in tensor.shape:
            return EMPTY
    return None


def sizing_for(dynamic: bool) -> Sizing:
    return Sizing.ANY if dynamic else Sizing.ADAPTIVE


def _per_axis(value: Any, dims: int) -> tuple[int, ...] | None:
    """Paddle takes NumPy's integers in a list, but refuses one alone."""
    return None if isinstance(value, numpy.integer) else per_axis(value, dims)


def _as_tuples(value: Any) -> Any:
    return tuple(map(_as_tuples, value)) if isinstance(value, list | tuple) else value


def find_ops(call: Convolution, math: str) -> tuple[Op, ...] | None:
    """Returns the op that computes the tensor at each position."""
    call = Convolution(*map(_as_tuples, call))
    sizes = call.stride, call.padding, call.dilation, call.groups
    is_plain = are_plain((*sizes, call.output_padding, call.output_size))
    try:
        return (_recall_ops if is_plain else _read_ops)(call, math)
    except (TypeError, ValueError, IndexError):
        return None


def _read_ops(call: Convolution, math: str) -> tuple[Op, ...] | None:
    is_last = bool(LAYOUTS[call.dims].index(call.data_format))
    pads, algorithm = _update_padding_nd(call.padding, is_last, call.dims)  # type: ignore[no-untyped-call]
    sizes = {"strides": call.stride, "dilations": call.dilation}
    if call.output_size is not None:
        sizes["output_size"] = call.output_size
    if call.output_padding != 0:
        sizes["output_padding"] = call.output_padding
    attrs: dict[str, Any] = {
        name: _per_axis(value, call.dims) for name, value in sizes.items()
    }
    if None in attrs.values() or len(attrs) == 4 or not per_axis((call.groups,), 1):
        return None
    if not (pads := per_axis(pads, len(pads))):
        return None
    attrs |= {"paddings": pads, "padding_algorithm": algorithm}
    return tuple(
        convolution_op(
            call.dims, call.transposed, name, is_last, math, groups=call.groups, **attrs
        )
        for name in OUTPUT_NAMES
    )


_recall_ops = functools.lru_cache(1024)(_read_ops)


def convolve(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    call: Convolution,
    math: str,
    dynamic: bool = False,
) -> Outcome:
    check_math(math)
    tensors = (x, weight) if bias is None else (x, weight, bias)
    reason = obstacle(*tensors)
    if reason is None and dynamic and call.output_size is not None:
        reason = FIXED_SIZE
    if reason is None:
        ops = find_ops(call, math)
        sizing = sizing_for(dynamic)
        outcome = ops and _attempt(
            _autograd.product, ops, sizing, OUTPUT, x, weight, bias
        )
        if isinstance(outcome, Tensor):
            return outcome, None
        reason = outcome or UNUSUAL

    arguments = call._asdict()
    dims, transposed = arguments.pop("dims"), arguments.pop("transposed")
    if not transposed:
        del arguments["output_padding"], arguments["output_size"]
    function = getattr(stock, f"conv{dims}d" + "_transpose" * transposed)
    return function(x, weight, bias, **arguments), reason


# Where `to_static` falls back on dynamic mode, it still translates each frame.
@no_eval_frame  # type: ignore[untyped-decorator]
def _attempt(function: Callable[..., Tensor], *args: Any) -> Tensor | str:
    """Returns the result, or the reason to leave it to the stock op."""
    try:
        result = function(*args)
    except Error as refusal:
        return str(refusal)
    return EMPTY if 0 in result.shape else result


class Unpooling(NamedTuple):
    """The arguments of a functional unpooling, as the caller gave them."""

    dims: int
    kernel_size: Any
    stride: Any
    padding: Any
    data_format: Any
    output_size: Any


def unpool(
    x: Tensor, indices: Tensor, call: Unpooling, dynamic: bool = False
) -> Outcome:
    outcome = (
        obstacle(x)
        or obstacle(indices, multiplies=False)
        or _try_unpool(x, indices, call, dynamic)
    )
    if not isinstance(outcome, str):
        return outcome, None
    return getattr(stock, f"max_unpool{call.dims}d")(x, indices, *call[1:]), outcome


def _try_unpool(
    x: Tensor, indices: Tensor, call: Unpooling, dynamic: bool
) -> Tensor | str:
    dims, size = call.dims, call.output_size
    if (
        call.data_format != LAYOUTS[dims][0]
        or x.ndim != dims + 2
        # In one dimension, the stock op takes only the whole shape.
        or (dims == 1 and size is not None and len(size) != x.ndim)
        or (window := read_window(x.shape[2:], (*call[1:4], size), _per_axis)) is None
    ):
        return UNUSUAL
    if dynamic and not window.has_usual_size(x.shape):
        return FIXED_SIZE
    if dims == 1:
        x, indices, window = x.unsqueeze(2), indices.unsqueeze(2), window.as_plane()
    y: Tensor | str = _attempt(
        _autograd.unpool, window, sizing_for(dynamic), x, indices
    )
    return y.squeeze(2) if dims == 1 and not isinstance(y, str) else y
