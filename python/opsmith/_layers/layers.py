"""The bases of both frameworks' layers, and what freezing adds to a model."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from opsmith._core import Error
from opsmith._layers import Module, Tensor, promises
from opsmith._layers.classes import remember
from opsmith._layers.folding import Chain, Statistics, epilogue_of, fold_norm
from opsmith._layers.kernels import Op, PackedConvolution, Sizing, with_newest


@dataclass
class Revision:
    """Counts the loads and conversions of one frozen model."""

    number: int = 0


class Packs:
    """What a frozen layer has made of its weights."""

    def __init__(self, layer: Module, frozen: FrozenState):
        self.weight, self.bias = layer._bake()
        #: By the op and the number of folded steps. None if those cannot be folded.
        self.kernels: dict[tuple[Op, int], PackedConvolution | None] = {}
        self._revision = frozen.revision.number
        norms = [] if frozen.norm is None else [frozen.norm]
        self.norm = layer._statistics_of(norms[0]) if norms else None
        self._sources = [
            (table, name, tensor)
            for owner in (*layer.modules(), *norms)
            for table in (owner._parameters, owner._buffers)
            for name, tensor in table.items()
        ]

    def are_current(self, frozen: FrozenState) -> bool:
        """Notices a load, a conversion or a replaced tensor, but no other write."""
        for table, name, tensor in self._sources:
            if table.get(name) is not tensor:
                return False
        return self._revision == frozen.revision.number


@dataclass(eq=False)
class FrozenState:
    revision: Revision
    chain: Chain = ()
    #: The chain's norm. It outlasts a cut, as other threads may still be folding it.
    norm: Module | None = None
    #: How many steps of the chain follow the layer in a Sequential.
    in_sequence: int = 0
    was_cut: bool = False
    #: The hooks that recomputed the weight before each call, by their keys.
    baked_hooks: dict[int, Any] = field(default_factory=dict)
    hook_order: list[int] = field(default_factory=list)
    packs: Packs | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"packs": None}

    @property
    def is_promised(self) -> bool:
        return len(self.chain) > self.in_sequence

    def cut_chain(self, steps: int) -> None:
        """Promises no more than `steps` from now on."""
        steps = max(steps, self.in_sequence)
        if steps < len(self.chain):
            self.chain, self.was_cut, self.packs = self.chain[:steps], True, None


class Layer:
    """The base of every layer that has a kernel."""

    _opsmith_dynamic = False
    #: Why the last call was left to the stock op, if it was.
    _opsmith_reason: str | None = None

    def _note_reason(self, reason: str | None) -> None:
        if reason != self._opsmith_reason:
            remember(self, reason=reason)

    def _standing_reason(self) -> str | None:
        """Says why every call will be left to the stock op, if that is known."""
        raise NotImplementedError

    def _warm_up(self, with_gradients: bool) -> None:
        """Runs on a small input, to compile the kernels for any size."""
        raise NotImplementedError


class ConvolutionLayer(Layer):
    """`options` below are the arguments of `forward` that follow the input."""

    _opsmith_frozen: FrozenState | None = None
    weight: Tensor
    bias: Tensor

    def _run_live(self, x: Tensor, *options: Any) -> Tensor:
        """Runs with the weights as they are now, and records gradients."""
        raise NotImplementedError

    def _can_run_packed(self, x: Tensor) -> bool:
        raise NotImplementedError

    def _run_packed(self, x: Tensor, chain: Chain, *options: Any) -> Tensor | None:
        """Runs the layer and then `chain` in one kernel, or returns None."""
        raise NotImplementedError

    def _bake(self) -> tuple[Tensor, Tensor | None]:
        """Returns the weight and the bias as constants."""
        raise NotImplementedError

    def _has_hooks(self, module: Module) -> bool:
        raise NotImplementedError

    def _statistics_of(self, norm: Module) -> Statistics:
        raise NotImplementedError

    def _promise(
        self, frozen: FrozenState, chain: Chain, x: Tensor, *options: Any
    ) -> promises.Promise | None:
        """Does what `_run_packed` does, but returns a promise of the layer's result."""
        raise NotImplementedError

    def _run(self, x: Tensor, *options: Any) -> Tensor:
        frozen = self._opsmith_frozen
        if frozen is None or not self._can_run_packed(x):
            return self._run_live(x, *options)
        if (
            frozen.is_promised
            and promises.are_allowed()
            and self._may_fold(chain := frozen.chain)
            and (promise := self._promise(frozen, chain, x, *options)) is not None
        ):
            return promise
        result = self._run_packed(x, (), *options)
        return self._run_live(x, *options) if result is None else result

    def _may_fold(self, chain: Chain) -> bool:
        """Whether skipping the calls of the chain's modules would change nothing."""
        for module, is_norm, _ in chain:
            if module is None:
                continue
            if self._is_watched(module):
                return False
            # A norm that has been restored, or frozen again, reports no loads to us.
            if is_norm and (module.training or not self._shares_revision(module)):
                return False
        return bool(chain) and not self._is_watched(self)

    def _is_watched(self, module: Module) -> bool:
        return "forward" in vars(module) or self._has_hooks(module)

    def _shares_revision(self, module: Module) -> bool:
        return vars(module).get("_opsmith_revision") is vars(self)["_opsmith_revision"]

    def _rerun_baked_hooks(self) -> None:
        if self._opsmith_frozen is not None:
            for hook in self._opsmith_frozen.baked_hooks.values():
                hook(self, ())

    def _constant_weights(self) -> tuple[Tensor, Tensor | None]:
        self._rerun_baked_hooks()
        weight, bias = self.weight, self.bias
        return weight.detach(), None if bias is None else bias.detach()

    def _weights(self) -> tuple[Tensor, Tensor | None]:
        if self._opsmith_frozen is None:
            return self.weight, self.bias
        return self._constant_weights()

    def _warm_up_packed(self, x: Tensor) -> None:
        assert self._opsmith_frozen is not None
        chain = self._opsmith_frozen.chain
        if not self._may_fold(chain) or self._run_packed(x, chain) is None:
            self._run_packed(x, ())

    def _packs(self) -> Packs:
        frozen = self._opsmith_frozen
        assert frozen is not None
        packs = frozen.packs
        if packs is None or not packs.are_current(frozen):
            packs = frozen.packs = Packs(self, frozen)
        return packs

    def _call_packed(
        self, packs: Packs, op: Op, chain: Chain, sizing: Sizing, x: Tensor
    ) -> Tensor | None:
        key = op, len(chain)
        try:
            kernel = packs.kernels[key]
        except KeyError:
            kernel = _pack(packs, op, chain)
            packs.kernels = with_newest(packs.kernels, key, kernel)
        if kernel is None:
            return None
        try:
            result = kernel(sizing, x)
        except Error:
            return None
        self._note_reason(None)
        # What an empty result means is for the stock op to say.
        return None if 0 in result.shape else result


def _pack(packs: Packs, op: Op, chain: Chain) -> PackedConvolution | None:
    weights: tuple[Tensor, Tensor | None] | None = packs.weight, packs.bias
    if chain and packs.norm:
        transposed, groups = "transpose" in str(op.spec["op"]), op.attrs["groups"]
        weights = fold_norm(packs.weight, packs.bias, transposed, groups, packs.norm)
    return weights and PackedConvolution(op, *weights, epilogue_of(chain))


def run_sequence(modules: Iterable[Module], x: Tensor) -> Tensor:
    """Does what a Sequential does, but skips the modules that a kernel has folded."""
    waiting = list(modules)
    while waiting:
        module = waiting.pop(0)
        frozen = vars(module).get("_opsmith_frozen")
        chain = frozen.chain if frozen else ()
        if frozen and not promises.are_allowed():
            chain = chain[: frozen.in_sequence]
        result = None
        if (
            chain
            and [step.module for step in chain] == waiting[: len(chain)]
            and module._can_run_packed(x)
            and module._may_fold(chain)
        ):
            result = module._run_packed(x, chain)
        if result is None:
            x = module(x)
        else:
            x, waiting = result, waiting[len(chain) :]
    return x


class Frozen:
    """A part of a frozen model: its root, a convolution, or a folded batch norm."""

    _opsmith_revision = Revision()

    def train(self, mode: bool = True) -> Any:
        if mode:
            raise RuntimeError(
                f"this {type(self).__name__} is frozen, so it cannot be trained. "
                "Call optimize(model) without freeze=True, or restore(model), first."
            )
        return super().train(mode)  # type: ignore[misc]

    def _apply(self, *args: Any, **kwargs: Any) -> Any:
        """Both frameworks change a dtype, a device or a layout through this."""
        self._opsmith_revision.number += 1
        return super()._apply(*args, **kwargs)  # type: ignore[misc]
