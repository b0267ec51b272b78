"""Runs PyTorch's layers on our kernels."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from operator import attrgetter
from typing import Any

import numpy
import torch
from torch import Tensor
from torch.nn import functional as stock
from torch.nn.modules import module as global_hooks
from torch.nn.utils import parametrizations, parametrize
from torch.nn.utils.prune import BasePruningMethod
from torch.nn.utils.spectral_norm import SpectralNorm
from torch.nn.utils.weight_norm import WeightNorm

from opsmith._layers import Module
from opsmith._layers.convolutions import ConvolutionRunner
from opsmith._layers.folding import Follower, Statistics
from opsmith._layers.gradients import INPUT, OUTPUT
from opsmith._layers.layers import Runner, math_of, note_reason
from opsmith._layers.packs import Packs, Sources, WriteCounter
from opsmith.torch import _calls, _custom_ops, _deferred, _followers, _kernels, _rules
from opsmith.torch._calls import Convolution

_version_of = attrgetter("_version")


def _prepare(
    layer: Module, x: Tensor, output_size: Any = None
) -> tuple[Tensor, Convolution]:
    """Returns the operand and the arguments that the stock layer would convolve."""
    dims, groups = len(layer.kernel_size), layer.groups
    stride, padding, dilation = layer.stride, layer.padding, layer.dilation
    if layer.transposed:
        extra = layer.output_padding
        if output_size is not None:
            sizes = stride, padding, layer.kernel_size, dims, dilation
            extra = tuple(layer._output_padding(x, output_size, *sizes))
        return x, Convolution(dims, stride, padding, dilation, groups, True, extra)
    if layer.padding_mode != "zeros":
        pads, padding = layer._reversed_padding_repeated_twice, 0
        x = stock.pad(x, pads, mode=layer.padding_mode)
    return x, Convolution(dims, stride, padding, dilation, groups)


def _note_outcome(layer: Module, outcome: _calls.Outcome) -> Tensor:
    if not torch.compiler.is_compiling():
        note_reason(layer, outcome[1])
    return outcome[0]


def _record(
    y: Tensor, x: Tensor, packs: Packs, settings: tuple[Any, ...], is_folded: bool
) -> Tensor:
    """`settings` are the arguments of our custom ops that follow their tensors."""

    def convolve(*tensors: Tensor | None) -> Any:
        return _custom_ops.convolution(*tensors, *settings)

    def input_gradient(x: Tensor, weight: Tensor, dy: Tensor) -> Any:
        return _custom_ops.run_gradient(x, weight, dy, INPUT, *settings)

    if is_folded:
        call, saved = packs.describe_folded_call(convolve, input_gradient, False)
        return _deferred.record(y, call.gradients, x, *saved)
    return _deferred.record(
        y, lambda _, dy, x, w: [input_gradient(x, w, dy)], x, packs.weight
    )


class _ConvolutionRunner(ConvolutionRunner):
    weight_hook_classes = WeightNorm, SpectralNorm, BasePruningMethod
    later_hook_names = "_forward_hooks", "_backward_pre_hooks", "_backward_hooks"

    def run_with(
        self, layer: Module, x: Tensor, weight: Tensor, bias: Tensor | None
    ) -> Tensor:
        """Does what `_conv_forward` does. A subclass may pass it any weights."""
        if layer._opsmith_frozen is not None:
            own = layer._parameters
            if weight is own.get("weight") and bias is own.get("bias", False):
                result: Tensor = self.run(layer, x)
                return result
        return self.run_live(layer, x, weight, bias)

    def run_live(
        self,
        layer: Module,
        x: Tensor,
        weight: Tensor,
        bias: Tensor | None,
        *options: Any,
    ) -> Tensor:
        x, call = _prepare(layer, x, *options)
        math, dynamic = math_of(layer), layer._opsmith_dynamic
        return _note_outcome(
            layer, _calls.convolve(x, weight, bias, call, math, dynamic)
        )

    def run_packed(
        self, layer: Module, packs: Packs, is_folded: bool, x: Tensor, *options: Any
    ) -> Tensor | None:
        weight = packs.weight
        x, call = _prepare(layer, x, *options)
        is_unbatched = x.ndim == call.dims + 1
        lowered = _calls.lower(x.unsqueeze(0) if is_unbatched else x, weight, call)
        # A batch norm would take the channels of an unbatched result for a batch.
        if lowered is None or (is_unbatched and is_folded and packs.norm):
            return None
        x, geometry = lowered
        last = _kernels.is_channels_last(x) or _kernels.is_channels_last(weight)
        math, dynamic = math_of(layer), layer._opsmith_dynamic
        op = _kernels.op_for(geometry, OUTPUT, last, math)
        operand = _kernels.to_kernel(x.detach() if x.requires_grad else x, last)
        sizing = _rules.sizing_for(dynamic)
        y: Tensor | None = self.call_kernel(
            layer, packs, op, is_folded, sizing, operand
        )
        if y is None:
            return None

        y = _kernels.from_kernel(y, last)
        if torch.is_grad_enabled():
            is_folded = is_folded and self.norm_needs_gradient(packs)
            if is_folded or x.requires_grad:
                y = _record(y, x, packs, (*geometry, dynamic, math), is_folded)
        return y.squeeze(0) if is_unbatched else y

    def takes_input(self, layer: Module, x: Tensor) -> bool:
        return not (
            _rules.is_observed(x)
            or _rules.tensor_obstacle(x)
            or not x.is_cpu
            or _rules.dtype_obstacle(x, layer.transposed)
            or _rules.mode_obstacle()
            or torch._C._is_any_autocast_enabled()
            or not x.numel()
        )

    def can_pack(self, tensor: Tensor) -> bool:
        is_unusual = _rules.is_observed(tensor) or _rules.tensor_obstacle(tensor)
        return not is_unusual and tensor.is_cpu and not tensor.is_neg()

    def needs_gradient(self, *tensors: Tensor | None) -> bool:
        return _calls.needs_gradient(*tensors)

    def write_counter_for(self, tensor: Tensor) -> WriteCounter | None:
        return None if tensor.is_inference() else _version_of

    @contextmanager
    def making_constants(self) -> Iterator[None]:
        with (
            torch.inference_mode(False),
            torch.no_grad(),
            torch.autocast("cpu", enabled=False),
        ):
            yield

    def has_global_hooks(self) -> bool:
        return bool(
            global_hooks._global_forward_hooks
            or global_hooks._global_forward_pre_hooks
            or global_hooks._global_backward_hooks
            or global_hooks._global_backward_pre_hooks
        )

    def follower_of(self, layer: Module, module: Module) -> Follower | None:
        return _followers.follower_of(layer, module)

    def statistics_of(self, norm: Module) -> Statistics:
        moments = norm.running_mean, norm.running_var
        return Statistics(norm.weight, norm.bias, *moments, norm.eps)

    def parametrized_sources(self, layer: Module, name: str) -> Sources | None:
        if not parametrize.is_parametrized(layer, name):
            return None
        members = layer.parametrizations[name]
        tables = [
            layer.parametrizations._modules,
            members._modules,
            members._parameters,
        ]
        sources = Sources(tables, [*members.parameters(), *members.buffers()])
        for member in members:
            if type(member) is parametrizations._SpectralNorm and not member.training:
                sources.tables += vars(member), member._buffers
            elif type(member) is not parametrizations._WeightNorm:
                # It may read more than its own tensors, or be random.
                return None
        return sources

    def standing_reason(self, layer: Module) -> str | None:
        # Reading `weight` could advance a spectral norm.
        stored = next(layer.parameters(), None)
        if stored is None:
            return None
        reason = _rules.tensor_obstacle(stored)
        return reason or _rules.dtype_obstacle(stored, layer.transposed)

    def warm_up(self, layer: Module, with_gradients: bool) -> None:
        weight, bias = self.constant_weights(layer)
        x = weight.new_zeros(_least_input_shape(layer))
        if self.warm_up_packed(layer, x):
            return
        with torch.set_grad_enabled(with_gradients):
            operands = x.requires_grad_(), weight.clone().requires_grad_()
            y = self.run_live(layer, *operands, bias)
            if with_gradients:
                torch.autograd.grad(y.sum(), operands)


def _least_input_shape(layer: Module) -> tuple[int, ...]:
    """Returns a shape that is large enough for the layer's filter and padding."""
    padding = 0 if isinstance(layer.padding, str) else layer.padding
    reach = numpy.multiply(layer.kernel_size, layer.dilation) + numpy.multiply(
        padding, 2
    )
    return 2, layer.in_channels, *reach.tolist()


CONVOLUTIONS = _ConvolutionRunner()


class UnpoolingRunner(Runner):
    def run(
        self, layer: Module, x: Tensor, indices: Tensor, output_size: Any = None
    ) -> Tensor:
        settings = layer.kernel_size, layer.stride, layer.padding, output_size
        dims, dynamic = layer._opsmith_dims, layer._opsmith_dynamic
        return _note_outcome(layer, _calls.unpool(dims, x, indices, settings, dynamic))

    def standing_reason(self, layer: Module) -> str | None:
        return _calls.window_obstacle(
            layer._opsmith_dims, layer.kernel_size, layer.stride
        )

    def warm_up(self, layer: Module, with_gradients: bool) -> None:
        extents = (2 * pad + 1 for pad in layer.padding)
        x = torch.zeros(1, 1, *extents, requires_grad=True)
        with torch.set_grad_enabled(with_gradients):
            y = self.run(layer, x, x.long())
            if with_gradients:
                torch.autograd.grad(y.sum(), x)
