"""The subclasses of Paddle's layers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import paddle
from paddle import Tensor, nn
from paddle.nn import functional as stock
from paddle.utils.decorator_utils import param_one_alias

from opsmith._layers import Module
from opsmith._layers.arguments import per_axis
from opsmith._layers.folding import Chain, Statistics
from opsmith._layers.gradients import OUTPUT
from opsmith._layers.layers import ConvolutionLayer, FrozenState, Layer
from opsmith._layers.promises import FoldedCall
from opsmith.paddle import _autograd, _calls
from opsmith.paddle._calls import Convolution, Unpooling
from opsmith.paddle._promises import Promise
from opsmith.paddle._recording import needs_gradient


class _Convolution(ConvolutionLayer, nn.Layer):
    #: For static graphs, whose builder cannot follow `super()`.
    _stock_forward: Any
    _in_channels: int
    _kernel_size: list[int]
    _stride: list[int]
    _padding: Any
    _dilation: list[int]
    _groups: int
    _data_format: Any

    def _prepare(self, x: Tensor, *options: Any) -> tuple[Tensor, Convolution]:
        raise NotImplementedError

    def _plain_call(self, padding: Any) -> Convolution:
        sizes = self._stride, padding, self._dilation
        return Convolution(len(self._stride), *sizes, self._groups, self._data_format)

    def _run_live(self, x: Tensor, *options: Any) -> Tensor:
        x, call = self._prepare(x, *options)
        y, reason = _calls.convolve(x, *self._weights(), call, self._opsmith_dynamic)
        self._note_reason(reason)
        return y

    def _run_static(self, *args: Any) -> Tensor:
        self._rerun_baked_hooks()
        result: Tensor = self._stock_forward(*args)
        return result

    def _bake(self) -> tuple[Tensor, Tensor | None]:
        with paddle.no_grad():
            return self._constant_weights()

    def _can_run_packed(self, x: Tensor) -> bool:
        return not (_calls.obstacle(x) or needs_gradient(x))

    def _run_packed(self, x: Tensor, chain: Chain, *options: Any) -> Tensor | None:
        packs = self._packs()
        x, call = self._prepare(x, *options)
        ops = _calls.find_ops(call)
        if ops is None or (self._opsmith_dynamic and call.output_size is not None):
            return None
        sizing = _calls.sizing_for(self._opsmith_dynamic)
        return self._call_packed(packs, ops[OUTPUT], chain, sizing, _autograd.dense(x))

    def _promise(
        self, frozen: FrozenState, chain: Chain, x: Tensor, *options: Any
    ) -> Promise | None:
        result = self._run_packed(x, chain, *options)
        return None if result is None else Promise(FoldedCall(frozen, chain, result))

    def _has_hooks(self, module: Module) -> bool:
        return bool(module._forward_pre_hooks or module._forward_post_hooks)

    def _statistics_of(self, norm: Module) -> Statistics:
        tensors = norm._mean, norm._variance, norm.weight, norm.bias
        return Statistics.of(tensors, norm._epsilon)

    def _standing_reason(self) -> str | None:
        return _calls.obstacle(*self.parameters())

    def _warm_up(self, with_gradients: bool) -> None:
        weight, bias = self._bake()
        ops = _calls.find_ops(self._plain_call(self._padding))
        margin = 2 * max(ops[OUTPUT].attrs["paddings"]) if ops else 0
        axes = zip(self._kernel_size, self._dilation, strict=True)
        shape = [2, *(k * d + margin for k, d in axes)]
        shape.insert(
            len(shape) if self._data_format[-1] == "C" else 1, self._in_channels
        )
        x = paddle.zeros(shape, weight.dtype)
        if self._opsmith_frozen is not None:
            self._warm_up_packed(x)
            return
        with paddle.set_grad_enabled(with_gradients):
            x.stop_gradient = weight.stop_gradient = False
            padded, call = self._prepare(x)
            y, _ = _calls.convolve(padded, weight, bias, call, dynamic=True)
            if with_gradients:
                paddle.grad(y.sum(), [x, weight])


class _Conv(_Convolution):
    _padding_mode: Any
    _reversed_padding_repeated_twice: list[int]

    @param_one_alias(["x", "input"])
    def forward(self, x: Tensor) -> Tensor:
        if not _calls.is_eager():
            return self._run_static(x)
        result: Tensor = self._run(x)
        return result

    def _prepare(self, x: Tensor, *options: Any) -> tuple[Tensor, Convolution]:
        if self._padding_mode == "zeros":
            return x, self._plain_call(self._padding)
        pads, layout = self._reversed_padding_repeated_twice, self._data_format
        x = stock.pad(x, pads, mode=self._padding_mode, data_format=layout)
        return x, self._plain_call(0)


class _ConvTranspose(_Convolution):
    output_padding: Any

    def forward(self, x: Tensor, output_size: Any = None) -> Tensor:
        if not _calls.is_eager():
            return self._run_static(x, output_size)
        result: Tensor = self._run(x, output_size)
        return result

    def _prepare(self, x: Tensor, *options: Any) -> tuple[Tensor, Convolution]:
        plain, size = self._plain_call(self._padding), options[0] if options else None
        # In one dimension, the stock layer refuses to have both.
        extra = self.output_padding if size is None or plain.dims == 1 else 0
        return x, plain._replace(
            transposed=True, output_padding=extra, output_size=size
        )


class _MaxUnPool(Layer, nn.Layer):
    _dims: int
    _stock_forward: Any
    ksize: Any
    stride: Any
    padding: Any
    data_format: Any
    output_size: Any

    @param_one_alias(["x", "input"])
    def forward(
        self, x: Tensor, indices: Tensor, output_size: Sequence[int] | None = None
    ) -> Tensor:
        if not _calls.is_eager():
            result: Tensor = self._stock_forward(x, indices, output_size)
            return result
        call = self._unpooling(output_size or self.output_size)
        y, reason = _calls.unpool(x, indices, call, self._opsmith_dynamic)
        self._note_reason(reason)
        return y

    def _unpooling(self, output_size: Any) -> Unpooling:
        window = self.ksize, self.stride, self.padding
        return Unpooling(self._dims, *window, self.data_format, output_size)

    def _standing_reason(self) -> str | None:
        return None

    def _warm_up(self, with_gradients: bool) -> None:
        pads = per_axis(self.padding, self._dims) or (0,) * self._dims
        x = paddle.zeros([1, 1, *(2 * pad + 1 for pad in pads)])
        indices, x.stop_gradient = x.astype("int32"), False
        with paddle.set_grad_enabled(with_gradients):
            y, _ = _calls.unpool(x, indices, self._unpooling(None), dynamic=True)
            if with_gradients:
                paddle.grad(y.sum(), x)


class Conv1D(_Conv, nn.Conv1D):
    """`paddle.nn.Conv1D` on opsmith's kernels."""

    _stock_forward = nn.Conv1D.forward


class Conv2D(_Conv, nn.Conv2D):
    """`paddle.nn.Conv2D` on opsmith's kernels."""

    _stock_forward = nn.Conv2D.forward


class Conv3D(_Conv, nn.Conv3D):
    """`paddle.nn.Conv3D` on opsmith's kernels."""

    _stock_forward = nn.Conv3D.forward


class Conv1DTranspose(_ConvTranspose, nn.Conv1DTranspose):
    """`paddle.nn.Conv1DTranspose` on opsmith's kernels."""

    _stock_forward = nn.Conv1DTranspose.forward


class Conv2DTranspose(_ConvTranspose, nn.Conv2DTranspose):
    """`paddle.nn.Conv2DTranspose` on opsmith's kernels."""

    _stock_forward = nn.Conv2DTranspose.forward


class Conv3DTranspose(_ConvTranspose, nn.Conv3DTranspose):
    """`paddle.nn.Conv3DTranspose` on opsmith's kernels."""

    _stock_forward = nn.Conv3DTranspose.forward


class MaxUnPool1D(_MaxUnPool, nn.MaxUnPool1D):
    """`paddle.nn.MaxUnPool1D` on opsmith's kernels."""

    _dims = 1
    _stock_forward = nn.MaxUnPool1D.forward


class MaxUnPool2D(_MaxUnPool, nn.MaxUnPool2D):
    """`paddle.nn.MaxUnPool2D` on opsmith's kernels."""

    _dims = 2
    _stock_forward = nn.MaxUnPool2D.forward


class MaxUnPool3D(_MaxUnPool, nn.MaxUnPool3D):
    """`paddle.nn.MaxUnPool3D` on opsmith's kernels."""

    _dims = 3
    _stock_forward = nn.MaxUnPool3D.forward


LAYER_CLASSES: dict[type, type] = {
    nn.Conv1D: Conv1D,
    nn.Conv2D: Conv2D,
    nn.Conv3D: Conv3D,
    nn.Conv1DTranspose: Conv1DTranspose,
    nn.Conv2DTranspose: Conv2DTranspose,
    nn.Conv3DTranspose: Conv3DTranspose,
    nn.MaxUnPool1D: MaxUnPool1D,
    nn.MaxUnPool2D: MaxUnPool2D,
    nn.MaxUnPool3D: MaxUnPool3D,
}
