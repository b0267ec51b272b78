"""The subclasses of Paddle's layers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from paddle import Tensor, nn
from paddle.utils.decorator_utils import param_one_alias

from opsmith._layers import classes
from opsmith._layers.layers import ConvolutionLayer, Layer, show_constructor
from opsmith.paddle import _calls
from opsmith.paddle._runners import CONVOLUTIONS, UnpoolingRunner


class Disguised(nn.Layer):
    """Gives the user's class as `__class__`, where `optimize` has derived another.

    `to_static` rewrites `super()` as `super(self.__class__, self)`. With the derived
    class, a `forward` of the user's would find itself there, and never return.
    """

    @property
    def __class__(self) -> type:
        is_derived = classes.PREFIX + "recipe" in vars(type(self))
        return classes.original_class(self) if is_derived else type(self)

    @__class__.setter
    def __class__(self, cls: type) -> None:
        classes.set_class(self, cls)


class _Layer(Disguised):
    #: For static graphs, whose builder cannot follow `super()`.
    _opsmith_stock_forward: Callable[..., Tensor]


class _Conv(ConvolutionLayer, _Layer):
    _opsmith_runner = CONVOLUTIONS

    @param_one_alias(["x", "input"])
    def forward(self, x: Tensor) -> Tensor:
        if not _calls.is_eager():
            return self._opsmith_stock_forward(x)
        result: Tensor = CONVOLUTIONS.run(self, x)
        return result


class _ConvTranspose(ConvolutionLayer, _Layer):
    _opsmith_runner = CONVOLUTIONS

    def forward(self, x: Tensor, output_size: Any = None) -> Tensor:
        if not _calls.is_eager():
            return self._opsmith_stock_forward(x, output_size)
        result: Tensor = CONVOLUTIONS.run(self, x, output_size)
        return result


class _MaxUnPool(Layer, _Layer):
    _opsmith_runner = UnpoolingRunner()
    _opsmith_dims: int

    @param_one_alias(["x", "input"])
    def forward(
        self, x: Tensor, indices: Tensor, output_size: Sequence[int] | None = None
    ) -> Tensor:
        if not _calls.is_eager():
            return self._opsmith_stock_forward(x, indices, output_size)
        return self._opsmith_runner.run(self, x, indices, output_size)


class Conv1D(_Conv, nn.Conv1D):
    """`paddle.nn.Conv1D` on opsmith's kernels."""

    _opsmith_stock_forward = nn.Conv1D.forward


class Conv2D(_Conv, nn.Conv2D):
    """`paddle.nn.Conv2D` on opsmith's kernels."""

    _opsmith_stock_forward = nn.Conv2D.forward


class Conv3D(_Conv, nn.Conv3D):
    """`paddle.nn.Conv3D` on opsmith's kernels."""

    _opsmith_stock_forward = nn.Conv3D.forward


class Conv1DTranspose(_ConvTranspose, nn.Conv1DTranspose):
    """`paddle.nn.Conv1DTranspose` on opsmith's kernels."""

    _opsmith_stock_forward = nn.Conv1DTranspose.forward


class Conv2DTranspose(_ConvTranspose, nn.Conv2DTranspose):
    """`paddle.nn.Conv2DTranspose` on opsmith's kernels."""

    _opsmith_stock_forward = nn.Conv2DTranspose.forward


class Conv3DTranspose(_ConvTranspose, nn.Conv3DTranspose):
    """`paddle.nn.Conv3DTranspose` on opsmith's kernels."""

    _opsmith_stock_forward = nn.Conv3DTranspose.forward


class MaxUnPool1D(_MaxUnPool, nn.MaxUnPool1D):
    """`paddle.nn.MaxUnPool1D` on opsmith's kernels."""

    _opsmith_dims = 1
    _opsmith_stock_forward = nn.MaxUnPool1D.forward


class MaxUnPool2D(_MaxUnPool, nn.MaxUnPool2D):
    """`paddle.nn.MaxUnPool2D` on opsmith's kernels."""

    _opsmith_dims = 2
    _opsmith_stock_forward = nn.MaxUnPool2D.forward


class MaxUnPool3D(_MaxUnPool, nn.MaxUnPool3D):
    """`paddle.nn.MaxUnPool3D` on opsmith's kernels."""

    _opsmith_dims = 3
    _opsmith_stock_forward = nn.MaxUnPool3D.forward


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
for _stock, _ours in LAYER_CLASSES.items():
    if issubclass(_ours, ConvolutionLayer):
        show_constructor(_ours, _stock)
