"""The kernels that hold a frozen layer's weights, and when those are out of date."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from opsmith._core import Kernel, Snapshot
from opsmith._layers import Tensor
from opsmith._layers.folded_gradients import FoldedCall
from opsmith._layers.folding import Chain, Statistics, epilogue_of, fold_norm
from opsmith._layers.kernels import Op, Shape, Sizing

#: Each holds packed weights, so a layer keeps only a few.
MAX_PACKED_KERNELS = 8

#: Takes a tensor, and returns the framework's count of the writes to it.
WriteCounter = Callable[[Tensor], int]


@dataclass
class Sources:
    """All that packed weights are made from."""

    #: Attributes, parameters or hooks by their names, any of which may be replaced.
    tables: list[dict[Any, Any]]
    tensors: list[Tensor | None]

    def take_snapshot(
        self, counter_for: Callable[[Tensor], WriteCounter | None]
    ) -> Snapshot:
        present = [tensor for tensor in self.tensors if tensor is not None]
        return Snapshot(self.tables, [(t, counter_for(t)) for t in present])


#: The op, whether the chain is folded, and the input's compiled shape. The kernel that
#: follows any shape has None for that.
KernelKey = tuple[Op, bool, Shape | None]


@dataclass(eq=False)
class Packs:
    """It serves only while `snapshot` is current, and is then replaced whole."""

    snapshot: Snapshot
    #: The layer's table. A shallow copy of the layer may have been given another.
    parameters: dict[str, Tensor]
    #: These may share the parameters' memory. Each kernel has copies of its own.
    weight: Tensor
    bias: Tensor | None
    chain: Chain
    norm: Statistics | None
    #: A kernel is None if the chain cannot be folded into these weights.
    kernels: dict[KernelKey, Kernel | None] = field(default_factory=dict)

    def describe_folded_call(
        self, convolve: Any, input_gradient: Any, is_channels_last: bool
    ) -> tuple[FoldedCall, tuple[Tensor | None, ...]]:
        """Also returns the tensors that the call's gradients need after the input."""
        assert self.norm is not None
        *vectors, epsilon = self.norm
        activation = self.chain[-1].activation
        call = FoldedCall(
            convolve, input_gradient, is_channels_last, epsilon, activation
        )
        return call, (*vectors, self.weight, self.bias)

    def add_kernel(self, key: KernelKey, sizing: Sizing, x: Tensor) -> Kernel | None:
        op, is_folded, _ = key
        chain = self.chain if is_folded else ()
        weights: tuple[Tensor, Tensor | None] | None = self.weight, self.bias
        if chain and self.norm:
            layout = op.is_transposed, op.attrs["groups"]
            weights = fold_norm(self.weight, self.bias, *layout, self.norm)
        kernel = weights and op.bind(sizing, x, *weights, epilogue_of(chain))
        # The dict is replaced, since other threads may be reading it.
        newest = list(self.kernels.items())[1 - MAX_PACKED_KERNELS :]
        self.kernels = dict([*newest, (key, kernel)])
        return kernel
