"""Runs Paddle's layers on our kernels."""

from __future__ import annotations

from contextlib import AbstractContextManager
from operator import methodcaller
from typing import Any

import paddle
from paddle import Tensor, nn
from paddle.nn import functional as stock
from paddle.nn.utils.spectral_norm_hook import SpectralNorm
from paddle.nn.utils.weight_norm_hook import WeightNorm

from opsmith._layers import Module
from opsmith._layers.arguments import per_axis
from opsmith._layers.convolutions import ConvolutionRunner
from opsmith._layers.folding import Follower, Statistics
from opsmith._layers.gradients import OUTPUT
from opsmith._layers.layers import Runner, math_of, note_reason
from opsmith._layers.packs import Packs, WriteCounter
from opsmith.paddle import _autograd, _calls, _followers
from opsmith.paddle._calls import Convolution, Unpooling
from opsmith.paddle._recording import needs_gradient

_TRANSPOSED = nn.Conv1DTranspose, nn.Conv2DTranspose, nn.Conv3DTranspose


def _arguments_of(layer: Module, output_size: Any = None) -> Convolution:
    """Returns what the stock layer passes to its function."""
    dims, padding = len(layer._kernel_size), layer._padding
    transposition: tuple[Any, ...] = ()
    if isinstance(layer, _TRANSPOSED):
        # In one dimension, the stock layer refuses to have both.
        extra = layer.output_padding if output_size is None or dims == 1 else 0
        transposition = True, extra, output_size
    elif dims > 1:
        # These layers read `_padding` only when they are made.
        algorithm = layer._padding_algorithm
        padding = layer._updated_padding if algorithm == "EXPLICIT" else algorithm
    elif layer._padding_mode != "zeros":
        padding = 0
    sizes = layer._stride, padding, layer._dilation
    return Convolution(dims, *sizes, layer._groups, layer._data_format, *transposition)


def _pad(layer: Module, x: Tensor) -> Tensor:
    if layer._padding_mode == "zeros":
        return x
    pads, layout = layer._reversed_padding_repeated_twice, layer._data_format
    return stock.pad(x, pads, mode=layer._padding_mode, data_format=layout)


class _ConvolutionRunner(ConvolutionRunner):
    weight_hook_classes = WeightNorm, SpectralNorm
    later_hook_names = ("_forward_post_hooks",)

    def run_live(
        self,
        layer: Module,
        x: Tensor,
        weight: Tensor,
        bias: Tensor | None,
        *options: Any,
    ) -> Tensor:
        call, dynamic = _arguments_of(layer, *options), layer._opsmith_dynamic
        x = _pad(layer, x)
        y, reason = _calls.convolve(x, weight, bias, call, math_of(layer), dynamic)
        note_reason(layer, reason)
        return y

    def run_packed(
        self, layer: Module, packs: Packs, is_folded: bool, x: Tensor, *options: Any
    ) -> Tensor | None:
        call, dynamic = _arguments_of(layer, *options), layer._opsmith_dynamic
        ops = _calls.find_ops(call, math_of(layer))
        if ops is None or (dynamic and call.output_size is not None):
            return None
        x, sizing = _pad(layer, x), _calls.sizing_for(dynamic)
        operand = _autograd.dense(x if x.stop_gradient else x.detach())
        y = self.call_kernel(layer, packs, ops[OUTPUT], is_folded, sizing, operand)
        if y is None:
            return None

        if is_folded and self.norm_needs_gradient(packs):
            return _autograd.record_folded(y, ops, sizing, x, packs)
        weights = packs.weight, packs.bias
        return _autograd.record_product(y, ops, sizing, OUTPUT, x, *weights)

    def takes_input(self, layer: Module, x: Tensor) -> bool:
        return not _calls.obstacle(x)

    def can_pack(self, tensor: Tensor) -> bool:
        return not _calls.obstacle(tensor)

    def needs_gradient(self, *tensors: Tensor | None) -> bool:
        return needs_gradient(*tensors)

    def write_counter_for(self, tensor: Tensor) -> WriteCounter:
        return methodcaller("_inplace_version")

    def making_constants(self) -> AbstractContextManager[object]:
        return paddle.set_grad_enabled(False)

    def follower_of(self, layer: Module, module: Module) -> Follower | None:
        return _followers.follower_of(layer, module)

    def statistics_of(self, norm: Module) -> Statistics:
        moments = norm._mean, norm._variance
        return Statistics(norm.weight, norm.bias, *moments, norm._epsilon)

    def standing_reason(self, layer: Module) -> str | None:
        return _calls.obstacle(*layer.parameters())

    def warm_up(self, layer: Module, with_gradients: bool) -> None:
        weight, bias = self.constant_weights(layer)
        x = paddle.zeros(_least_input_shape(layer), weight.dtype)
        if self.warm_up_packed(layer, x):
            return
        with paddle.set_grad_enabled(with_gradients):
            x.stop_gradient = weight.stop_gradient = False
            y = self.run_live(layer, x, weight, bias)
            if with_gradients:
                paddle.grad(y.sum(), [x, weight])


def _least_input_shape(layer: Module) -> list[int]:
    """Returns a shape that is large enough for the layer's filter and padding."""
    call = _arguments_of(layer)._replace(padding=layer._padding)
    ops = _calls.find_ops(call, math_of(layer))
    margin = 2 * max(ops[OUTPUT].attrs["paddings"]) if ops else 0
    axes = zip(layer._kernel_size, layer._dilation, strict=True)
    shape = [2, *(taps * dilation + margin for taps, dilation in axes)]
    shape.insert(len(shape) if layer._data_format[-1] == "C" else 1, layer._in_channels)
    return shape


CONVOLUTIONS = _ConvolutionRunner()


class UnpoolingRunner(Runner):
    def run(
        self, layer: Module, x: Tensor, indices: Tensor, output_size: Any
    ) -> Tensor:
        call = _unpooling_of(layer, output_size or layer.output_size)
        y, reason = _calls.unpool(x, indices, call, layer._opsmith_dynamic)
        note_reason(layer, reason)
        return y

    def standing_reason(self, layer: Module) -> str | None:
        return None

    def warm_up(self, layer: Module, with_gradients: bool) -> None:
        dims = layer._opsmith_dims
        pads = per_axis(layer.padding, dims) or (0,) * dims
        x = paddle.zeros([1, 1, *(2 * pad + 1 for pad in pads)])
        indices, x.stop_gradient = x.astype("int32"), False
        with paddle.set_grad_enabled(with_gradients):
            y, _ = _calls.unpool(x, indices, _unpooling_of(layer, None), dynamic=True)
            if with_gradients:
                paddle.grad(y.sum(), x)


def _unpooling_of(layer: Module, output_size: Any) -> Unpooling:
    window = layer.ksize, layer.stride, layer.padding
    return Unpooling(layer._opsmith_dims, *window, layer.data_format, output_size)
