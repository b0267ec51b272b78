"""The subclasses of PyTorch's layers."""

from __future__ import annotations

import copy

from torch import Tensor, nn

from opsmith._layers import classes
from opsmith._layers.layers import ConvolutionLayer, Layer, show_constructor
from opsmith.torch._runners import CONVOLUTIONS, UnpoolingRunner


class Scriptable(nn.Module):
    def __prepare_scriptable__(self) -> nn.Module:
        """TorchScript cannot compile our code, so it gets a stock twin."""
        twin = copy.copy(self)
        vars(twin)["_modules"] = dict(self._modules)
        classes.revert(twin)
        if type(twin) in LAYER_CLASSES.values():
            twin.__class__ = type(twin).__bases__[1]
        return twin


class _Conv(ConvolutionLayer, Scriptable):
    _opsmith_runner = CONVOLUTIONS
    weight: Tensor
    bias: Tensor | None

    def forward(self, input: Tensor) -> Tensor:
        # Reading a parametrized weight would compute it, which a frozen layer spares.
        frozen = self._opsmith_frozen
        if frozen and frozen.has_stock_call and "_conv_forward" not in self.__dict__:
            result: Tensor = CONVOLUTIONS.run(self, input)
            return result
        return self._conv_forward(input, self.weight, self.bias)

    def _conv_forward(
        self, input: Tensor, weight: Tensor, bias: Tensor | None
    ) -> Tensor:
        return CONVOLUTIONS.run_with(self, input, weight, bias)


class _ConvTranspose(ConvolutionLayer, Scriptable):
    _opsmith_runner = CONVOLUTIONS

    def forward(self, input: Tensor, output_size: list[int] | None = None) -> Tensor:
        result: Tensor = CONVOLUTIONS.run(self, input, output_size)
        return result


class _MaxUnpool(Layer, Scriptable):
    _opsmith_runner = UnpoolingRunner()
    _opsmith_dims: int

    def forward(
        self, input: Tensor, indices: Tensor, output_size: list[int] | None = None
    ) -> Tensor:
        return self._opsmith_runner.run(self, input, indices, output_size)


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

    _opsmith_dims = 1


class MaxUnpool2d(_MaxUnpool, nn.MaxUnpool2d):
    """`torch.nn.MaxUnpool2d` on opsmith's kernels."""

    _opsmith_dims = 2


class MaxUnpool3d(_MaxUnpool, nn.MaxUnpool3d):
    """`torch.nn.MaxUnpool3d` on opsmith's kernels."""

    _opsmith_dims = 3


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
for _stock, _ours in LAYER_CLASSES.items():
    if issubclass(_ours, ConvolutionLayer):
        show_constructor(_ours, _stock)
