"""The subclasses of PyTorch's layers."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as stock
from torch.nn.modules import module as global_hooks

from opsmith._layers import Module, classes
from opsmith._layers.folding import Chain, Statistics
from opsmith._layers.gradients import OUTPUT
from opsmith._layers.layers import ConvolutionLayer, FrozenState, Layer, Packs
from opsmith.torch import _calls, _kernels, _promises, _rules
from opsmith.torch._calls import Convolution


class Scriptable(nn.Module):
    def __prepare_scriptable__(self) -> nn.Module:
        """TorchScript cannot compile our code, so it gets a stock twin."""
        twin = copy.copy(self)
        vars(twin)["_modules"] = dict(self._modules)
        classes.revert(twin)
        if type(twin) in LAYER_CLASSES.values():
            twin.__class__ = type(twin).__bases__[1]
        return twin


class _Convolution(ConvolutionLayer, Scriptable):
    in_channels: int
    kernel_size: tuple[int, ...]
    stride: tuple[int, ...]
    padding: str | tuple[int, ...]
    dilation: tuple[int, ...]
    groups: int
    transposed: bool

    def _prepare(self, x: Tensor, *options: Any) -> tuple[Tensor, Convolution]:
        raise NotImplementedError

    def _run_live(self, x: Tensor, *options: Any) -> Tensor:
        weight, bias = self._weights()
        x, call = self._prepare(x, *options)
        y, reason = _calls.convolve(x, weight, bias, call, self._opsmith_dynamic)
        if not torch.compiler.is_compiling():
            self._note_reason(reason)
        return y

    def _bake(self) -> tuple[Tensor, Tensor | None]:
        with torch.no_grad():
            return self._constant_weights()

    def _can_run_packed(self, x: Tensor) -> bool:
        return not (
            _rules.is_observed(x)
            or _rules.tensor_obstacle(x)
            or _rules.dtype_obstacle(x, self.transposed)
            or _rules.mode_obstacle()
            or torch._C._is_any_autocast_enabled()
            or (x.requires_grad and torch.is_grad_enabled())
            or not x.numel()
        )

    def _promise(
        self, frozen: FrozenState, chain: Chain, x: Tensor, *options: Any
    ) -> _promises.Promise | None:
        # An autograd.Function, which turns this flag off, would attach a graph to it.
        if not (torch._C._is_fwd_grad_enabled() or torch.is_inference_mode_enabled()):
            return None
        # The promise may be read after any write to `x`, and not all can be seen.
        packs = self._packs()
        run = self._packed_call(packs, x.clone(), *options)
        if (result := run(chain)) is None:
            return None
        call = _promises.RepeatableCall(frozen, chain, result, run, packs.norm)
        return _promises.Promise(call)

    def _run_packed(self, x: Tensor, chain: Chain, *options: Any) -> Tensor | None:
        return self._packed_call(self._packs(), x, *options)(chain)

    def _packed_call(
        self, packs: Packs, x: Tensor, *options: Any
    ) -> Callable[[Chain], Tensor | None]:
        """Fixes all of a call but its chain."""
        weight = packs.weight
        x, call = self._prepare(x, *options)
        is_unbatched = x.ndim == call.dims + 1
        lowered = _calls.lower(x.unsqueeze(0) if is_unbatched else x, weight, call)
        if (
            lowered is None
            or _rules.is_observed(weight)
            or _rules.tensor_obstacle(weight)
        ):
            return lambda chain: None
        x, geometry = lowered
        last = _kernels.is_channels_last(x) or _kernels.is_channels_last(weight)
        op = _kernels.op_for(geometry, OUTPUT, last, _rules.math_for(x))
        sizing = _rules.sizing_for(self._opsmith_dynamic)
        x = _kernels.to_kernel(x.detach() if x.requires_grad else x, last)

        def run(chain: Chain) -> Tensor | None:
            # A batch norm would take the channels of an unbatched result for a batch.
            if is_unbatched and chain and chain[0].is_norm:
                return None
            y = self._call_packed(packs, op, chain, sizing, x)
            if y is None:
                return None
            y = _kernels.from_kernel(y, last)
            return y.squeeze(0) if is_unbatched else y

        return run

    def _has_hooks(self, module: Module) -> bool:
        return bool(
            module._forward_hooks
            or module._forward_pre_hooks
            or global_hooks._global_forward_hooks
            or global_hooks._global_forward_pre_hooks
        )

    def _statistics_of(self, norm: Module) -> Statistics:
        tensors = norm.running_mean, norm.running_var, norm.weight, norm.bias
        return Statistics.of(tensors, norm.eps)

    def _standing_reason(self) -> str | None:
        # Reading `weight` could advance a spectral norm.
        stored = next(self.parameters(), None)
        if stored is None:
            return None
        reason = _rules.tensor_obstacle(stored)
        return reason or _rules.dtype_obstacle(stored, self.transposed)

    def _warm_up(self, with_gradients: bool) -> None:
        weight, bias = self._bake()
        pads = [0] * len(self.stride) if isinstance(self.padding, str) else self.padding
        axes = zip(self.kernel_size, self.dilation, pads, strict=True)
        x = weight.new_zeros(2, self.in_channels, *(k * d + 2 * p for k, d, p in axes))
        if self._opsmith_frozen is not None:
            self._warm_up_packed(x)
            return
        with torch.set_grad_enabled(with_gradients):
            weight = weight.clone().requires_grad_()
            operands = x.requires_grad_(), weight
            x, call = self._prepare(x)
            y, _ = _calls.convolve(x, weight, bias, call, dynamic=True)
            if with_gradients:
                torch.autograd.grad(y.sum(), operands)


class _Conv(_Convolution):
    padding_mode: Any
    _reversed_padding_repeated_twice: list[int]

    def forward(self, input: Tensor) -> Tensor:
        result: Tensor = self._run(input)
        return result

    def _prepare(self, x: Tensor, *options: Any) -> tuple[Tensor, Convolution]:
        padding: Any = self.padding
        if self.padding_mode != "zeros":
            pads, padding = self._reversed_padding_repeated_twice, 0
            x = stock.pad(x, pads, mode=self.padding_mode)
        dims = len(self.kernel_size)
        return x, Convolution(dims, self.stride, padding, self.dilation, self.groups)


class _ConvTranspose(_Convolution):
    output_padding: tuple[int, ...]

    def forward(self, input: Tensor, output_size: list[int] | None = None) -> Tensor:
        result: Tensor = self._run(input, output_size)
        return result

    def _prepare(self, x: Tensor, *options: Any) -> tuple[Tensor, Convolution]:
        dims, extra = len(self.kernel_size), self.output_padding
        stride, padding, dilation = self.stride, self.padding, self.dilation
        if options and options[0] is not None:
            find: Any = self._output_padding
            sizes = stride, padding, self.kernel_size, dims, dilation
            extra = tuple(find(x, options[0], *sizes))
        return x, Convolution(dims, stride, padding, dilation, self.groups, True, extra)


class _MaxUnpool(Layer, Scriptable):
    _dims: int
    kernel_size: Any
    stride: Any
    padding: Any

    def forward(
        self, input: Tensor, indices: Tensor, output_size: list[int] | None = None
    ) -> Tensor:
        settings = self.kernel_size, self.stride, self.padding, output_size
        dynamic = self._opsmith_dynamic
        y, reason = _calls.unpool(self._dims, input, indices, settings, dynamic)
        if not torch.compiler.is_compiling():
            self._note_reason(reason)
        return y

    def _standing_reason(self) -> str | None:
        return _calls.window_obstacle(self._dims, self.kernel_size, self.stride)

    def _warm_up(self, with_gradients: bool) -> None:
        x = torch.zeros(
            1, 1, *(2 * pad + 1 for pad in self.padding), requires_grad=True
        )
        with torch.set_grad_enabled(with_gradients):
            y = self.forward(x, x.long())
            if with_gradients:
                torch.autograd.grad(y.sum(), x)


class Conv1d(_Conv, nn.Conv1d):
    """`torch.nn.Conv1d` on opsmith's kernels."""


class Conv2d(_Conv, nn.Conv2d):
    """`torch.nn.Conv2d` on opsmith's kernels."""


class Conv3d(_Conv, nn.Conv3d):
    """`torch.nn.Conv3d` on opsmith's kernels."""


class ConvTranspose1d(_ConvTranspose, nn.ConvTranspose1d):
    """`torch.nn.ConvTranspose1d` on opsmith's kernels."""


class ConvTranspose2d(_ConvTranspose, nn.ConvTranspose2d):
    """`torch.nn.ConvTranspose2d` on opsmith's kernels."""


class ConvTranspose3d(_ConvTranspose, nn.ConvTranspose3d):
    """`torch.nn.ConvTranspose3d` on opsmith's kernels."""


class MaxUnpool1d(_MaxUnpool, nn.MaxUnpool1d):
    """`torch.nn.MaxUnpool1d` on opsmith's kernels."""

    _dims = 1


class MaxUnpool2d(_MaxUnpool, nn.MaxUnpool2d):
    """`torch.nn.MaxUnpool2d` on opsmith's kernels."""

    _dims = 2


class MaxUnpool3d(_MaxUnpool, nn.MaxUnpool3d):
    """`torch.nn.MaxUnpool3d` on opsmith's kernels."""

    _dims = 3


LAYER_CLASSES: dict[type, type] = {
    nn.Conv1d: Conv1d,
    nn.Conv2d: Conv2d,
    nn.Conv3d: Conv3d,
    nn.ConvTranspose1d: ConvTranspose1d,
    nn.ConvTranspose2d: ConvTranspose2d,
    nn.ConvTranspose3d: ConvTranspose3d,
    nn.MaxUnpool1d: MaxUnpool1d,
    nn.MaxUnpool2d: MaxUnpool2d,
    nn.MaxUnpool3d: MaxUnpool3d,
}
