"""The ops `torch.ops.opsmith.*`, which autograd, compilers and exporters see."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch._decomp import register_decomposition
from torch._prims_common import suggest_memory_format
from torch.utils import flop_counter

from opsmith._core import Error
from opsmith._layers.arguments import Window
from opsmith._layers.gradients import INPUT, OUTPUT, WEIGHT, operands_of_gradient
from opsmith.torch import _kernels, _rules
from opsmith.torch._kernels import Geometry

#: The fields of a Geometry, and then our own options.
_SETTINGS = (
    "SymInt[] stride, SymInt[] padding, SymInt[] dilation, bool transposed, "
    "SymInt[] output_padding, SymInt groups, bool dynamic=False, str math='default'"
)
_library: Any = torch.library.Library("opsmith", "DEF")  # type: ignore[no-untyped-call]


def _run(
    kernel: Callable[..., Tensor], stock: Callable[..., Tensor], *args: Any
) -> Tensor:
    with suppress(Error):
        result = kernel(*(tuple(a) if isinstance(a, list) else a for a in args))
        if result.numel():
            return result
    return stock(*args)


def _define(
    name: str,
    arguments: str,
    kernel: Callable[..., Tensor],
    stock: Callable[..., Tensor],
) -> Any:
    """`stock` gives shapes and errors, and serves whatever the kernel refuses."""
    schema = f"{name}({arguments}) -> Tensor"
    _library.define(schema, tags=(torch.Tag.pt2_compliant_tag,))
    _library.impl(name, partial(_run, kernel, stock), "CompositeExplicitAutograd")
    op = getattr(torch.ops.opsmith, name).default
    torch.library.register_fake(op, stock, lib=_library)
    return op


def _in_layout(result: Tensor, *operands: Tensor) -> Tensor:
    """Gives a stock result the strides of our kernel's."""
    last = any(suggest_memory_format(t) != torch.contiguous_format for t in operands)
    layout = _kernels.memory_format(result.ndim, last)
    return result.clone(memory_format=layout)


def _convolution(x: Tensor, weight: Tensor, bias: Tensor | None, *rest: Any) -> Tensor:
    geometry, options = Geometry(*rest[:6]), rest[6:]
    return _kernels.run_convolution(OUTPUT, x, weight, bias, geometry, *options)


def _stock_convolution(
    x: Tensor, weight: Tensor, bias: Tensor | None, *rest: Any
) -> Tensor:
    return _in_layout(torch.convolution(x, weight, bias, *rest[:6]), x, weight)


def _gradient(x: Tensor, weight: Tensor, dy: Tensor, which: int, *rest: Any) -> Tensor:
    geometry, options = Geometry(*rest[:6]), rest[6:]
    return _kernels.run_convolution(which, x, weight, dy, geometry, *options)


def _stock_gradient(
    x: Tensor, weight: Tensor, dy: Tensor, which: int, *rest: Any
) -> Tensor:
    wanted = [which == INPUT, which == WEIGHT, False]
    results = torch.ops.aten.convolution_backward(
        dy, x, weight, None, *rest[:6], wanted
    )
    return _in_layout(results[which], *((x, weight) if which == INPUT else ()))


def _unpool(x: Tensor, indices: Tensor, *rest: Any) -> Tensor:
    return _kernels.run_unpool(x, indices, None, Window(*rest[:4]), any(rest[4:]))


def _stock_unpool(x: Tensor, indices: Tensor, *rest: Any) -> Tensor:
    _, stride, padding, size = rest[:4]
    if x.ndim == 4:
        return _in_layout(torch.ops.aten.max_unpool2d(x, indices, size))
    return _in_layout(torch.ops.aten.max_unpool3d(x, indices, size, stride, padding))


convolution = _define(
    "convolution",
    f"Tensor input, Tensor weight, Tensor? bias, {_SETTINGS}",
    _convolution,
    _stock_convolution,
)
convolution_backward = _define(
    "convolution_backward",
    f"Tensor input, Tensor weight, Tensor grad_output, int which, {_SETTINGS}",
    _gradient,
    _stock_gradient,
)
max_unpool = _define(
    "max_unpool",
    "Tensor input, Tensor indices, SymInt[] kernel_size, SymInt[] stride, "
    "SymInt[] padding, SymInt[] output_size, bool dynamic=False",
    _unpool,
    _stock_unpool,
)


def _save_convolution(ctx: Any, inputs: Sequence[Any], output: Tensor) -> None:
    ctx.save_for_backward(*inputs[:2])
    ctx.settings = inputs[3:]


def _save_gradient(ctx: Any, inputs: Sequence[Any], output: Tensor) -> None:
    ctx.save_for_backward(*inputs[:3])
    ctx.which, ctx.settings = inputs[3], inputs[4:]


def _may_skip_dispatch(*tensors: Tensor) -> bool:
    """Whether nothing records, watches or batches this backward pass."""
    return all(map(torch._C._has_storage, tensors)) and not (
        torch.is_grad_enabled()
        or _rules.is_observed(*tensors)
        or _rules.mode_obstacle()
    )


def run_gradient(x: Tensor, weight: Tensor, dy: Tensor, *rest: Any) -> Any:
    """Does what `convolution_backward` does, past the dispatcher if it may."""
    if _may_skip_dispatch(x, weight, dy):
        return _run(_gradient, _stock_gradient, x, weight, dy, *rest)
    return convolution_backward(x, weight, dy, *rest)


def _differentiate(ctx: Any, position: int, gradient: Tensor) -> list[Tensor | None]:
    def product(wanted: int, x: Tensor, weight: Tensor, dy: Tensor) -> Any:
        if wanted == OUTPUT:
            return convolution(x, weight, None, *ctx.settings)
        return run_gradient(x, weight, dy, wanted, *ctx.settings)

    tensors = operands_of_gradient(position, (*ctx.saved_tensors, None)[:3], gradient)
    return [
        product(i, *tensors) if is_needed and i != position else None
        for i, is_needed in enumerate(ctx.needs_input_grad[:3])
    ]


def _padded(ctx: Any, gradients: list[Tensor | None]) -> tuple[Tensor | None, ...]:
    return (*gradients, *[None] * (len(ctx.needs_input_grad) - len(gradients)))


def _convolution_backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
    gradients = _differentiate(ctx, OUTPUT, dy)
    if ctx.needs_input_grad[2]:
        gradients[2] = dy.sum([0, *range(2, dy.ndim)])
    return _padded(ctx, gradients)


def _gradient_backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
    return _padded(ctx, _differentiate(ctx, ctx.which, gradient))


def _save_unpool(ctx: Any, inputs: Sequence[Any], output: Tensor) -> None:
    ctx.save_for_backward(inputs[1])
    ctx.settings = inputs[2:]


def _unpool_backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
    (indices,) = ctx.saved_tensors
    if not _may_skip_dispatch(dy):
        gathered = dy.flatten(2).gather(2, indices.flatten(2))
        return _padded(ctx, [gathered.view(indices.shape)])
    *window, dynamic = ctx.settings
    x = dy.new_empty(indices.shape)
    dx = _kernels.run_unpool(x, indices, dy, Window(*map(tuple, window)), dynamic)
    return _padded(ctx, [dx])


for _op, _backward, _save in (
    (convolution, _convolution_backward, _save_convolution),
    (convolution_backward, _gradient_backward, _save_gradient),
    (max_unpool, _unpool_backward, _save_unpool),
):
    torch.library.register_autograd(_op, _backward, setup_context=_save, lib=_library)

# ONNX's exporter falls back on these for a program that was exported earlier.
register_decomposition(convolution)(_stock_convolution)
register_decomposition(max_unpool)(_stock_unpool)


@flop_counter.register_flop_formula(torch.ops.opsmith.convolution)
def _count_convolution(x: Any, weight: Any, *rest: Any, out_shape: Any) -> int:
    return flop_counter.conv_flop_count(x, weight, out_shape, transposed=rest[4])


@flop_counter.register_flop_formula(torch.ops.opsmith.convolution_backward)
def _count_gradient(x: Any, weight: Any, dy: Any, *rest: Any, out_shape: Any) -> int:
    return flop_counter.conv_flop_count(x, weight, dy, transposed=rest[4])
