"""How a convolution layer is run, frozen or not, in either framework."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable
from contextlib import AbstractContextManager
from typing import Any

from opsmith._core import Error
from opsmith._layers import Module, Tensor
from opsmith._layers.folding import Chain, Follower, Statistics, chain_of
from opsmith._layers.kernels import Op, Sizing
from opsmith._layers.layers import Runner, note_reason
from opsmith._layers.packs import Packs, Sources, WriteCounter

WEIGHT_NAMES = ("weight", "bias")


class ConvolutionRunner(Runner):
    """`options` below are the arguments of `forward` that follow the input."""

    #: Of the hooks that only recompute a weight before each call.
    weight_hook_classes: tuple[type, ...]
    #: The attributes with a module's hooks, besides `_forward_pre_hooks`.
    later_hook_names: tuple[str, ...]

    @abstractmethod
    def run_live(
        self, layer: Module, x: Tensor, weight: Tensor, bias: Tensor, *options: Any
    ) -> Tensor:
        """Runs with these weights as they are now, and records gradients."""

    @abstractmethod
    def run_packed(
        self, layer: Module, packs: Packs, is_folded: bool, x: Tensor, *options: Any
    ) -> Tensor | None:
        """Runs the layer, and its chain if `is_folded`, or else returns None."""

    @abstractmethod
    def takes_input(self, layer: Module, x: Tensor) -> bool:
        """Whether a packed kernel may run on `x` now."""

    @abstractmethod
    def can_pack(self, tensor: Tensor) -> bool:
        """Whether `tensor` is a plain one on the CPU, where writes can be seen."""

    @abstractmethod
    def needs_gradient(self, *tensors: Tensor | None) -> bool: ...

    @abstractmethod
    def write_counter_for(self, tensor: Tensor) -> WriteCounter | None: ...

    @abstractmethod
    def making_constants(self) -> AbstractContextManager[object]:
        """Tensors that are made in it record no gradient, and serve in any mode."""

    def has_global_hooks(self) -> bool:
        return False

    @abstractmethod
    def follower_of(self, layer: Module, module: Module) -> Follower | None:
        """Says what `module` does to the result of `layer`, if a kernel can do it."""

    @abstractmethod
    def statistics_of(self, norm: Module) -> Statistics: ...

    def parametrized_sources(self, layer: Module, name: str) -> Sources | None:
        """Returns what a parametrized weight comes from, if it may be packed."""
        return None

    def run(self, layer: Module, x: Tensor, *options: Any) -> Tensor:
        """Does what the stock `forward` does."""
        if layer._opsmith_frozen is None:
            return self.run_live(layer, x, layer.weight, layer.bias, *options)
        # If hooks have just set the weight, other code may have changed it since.
        is_hooked = layer._forward_pre_hooks and self.weight_hooks_of(layer)
        if not is_hooked and self.takes_input(layer, x):
            packs = self.packs_of(layer)
            result = packs and self.run_packed(layer, packs, False, x, *options)
            if result is not None:
                return result
        weight, bias = layer.weight, layer.bias
        if not self._has_assigned_weights(layer):
            weight, bias = _detach(weight, bias)
        return self.run_live(layer, x, weight, bias, *options)

    def skip_call(self, layer: Module, x: Tensor, *options: Any) -> Tensor | None:
        """Returns what a call of a frozen layer would, with no weight hook run."""
        packs = self._packs_in_place_of_call(layer, x)
        return packs and self.run_packed(layer, packs, False, x, *options)

    def run_folded(self, layer: Module, x: Tensor) -> tuple[Tensor, int] | None:
        """Returns the result of a frozen layer and its chain, and the chain's size."""
        packs = self._packs_in_place_of_call(layer, x)
        if packs is None or not self.may_skip_chain(packs.chain):
            return None
        # Unfolded, the input's gradient needs no second run of the convolution.
        if self.needs_gradient(x) and not self.norm_needs_gradient(packs):
            return None
        result = self.run_packed(layer, packs, True, x)
        return None if result is None else (result, len(packs.chain))

    def may_skip_call(self, layer: Module) -> bool:
        """Whether a call of a frozen layer would run no code of the user's."""
        attributes = vars(layer)
        if (
            not attributes["_opsmith_frozen"].has_stock_call
            or "forward" in attributes
            or "_conv_forward" in attributes
            or any(map(attributes.get, self.later_hook_names))
            or self.has_global_hooks()
        ):
            return False
        hooks = attributes["_forward_pre_hooks"]
        # In training mode, a spectral norm's hook gives another weight for each call.
        return not hooks or (
            not layer.training and len(hooks) == len(self.weight_hooks_of(layer))
        )

    def may_skip_chain(self, chain: Chain) -> bool:
        for module, _, _ in chain:
            get = vars(module).get
            if get("_forward_pre_hooks") or any(map(get, self.later_hook_names)):
                return False
        return bool(chain)

    def norm_needs_gradient(self, packs: Packs) -> bool:
        norm = packs.norm
        return norm is not None and self.needs_gradient(norm.weight, norm.bias)

    def weight_hooks_of(self, layer: Module) -> list[Any]:
        hooks = layer._forward_pre_hooks.values()
        return [hook for hook in hooks if isinstance(hook, self.weight_hook_classes)]

    def packs_of(self, layer: Module) -> Packs | None:
        """Returns a frozen layer's packs, or None if its weights must stay live."""
        frozen = layer._opsmith_frozen
        packs: Packs | None = frozen.packs
        if (
            packs is None
            or packs.parameters is not layer._parameters
            or not packs.snapshot.is_current(False)
        ):
            # The old kernels go first, so that two sets are never held.
            packs = frozen.packs = None
            packs = frozen.packs = self._make_packs(layer, frozen.followers)
        return packs

    def usable_packs_of(self, layer: Module) -> Packs | None:
        """Like `packs_of`, but None also if the layer's calls would not use them."""
        if self.weight_hooks_of(layer):
            is_usable = self.may_skip_call(layer)
        else:
            has_stock_call = layer._opsmith_frozen.has_stock_call
            is_usable = has_stock_call or "weight" in layer._parameters
        return self.packs_of(layer) if is_usable else None

    def call_kernel(
        self,
        layer: Module,
        packs: Packs,
        op: Op,
        is_folded: bool,
        sizing: Sizing,
        x: Tensor,
    ) -> Tensor | None:
        """Returns None if the call is one for `run_live`."""
        is_adaptive = sizing is Sizing.ADAPTIVE
        shape = None if is_adaptive else op.compiled_shape("Input", x, sizing)
        key, kernels = (op, is_folded, shape), packs.kernels
        try:
            kernel = kernels.get(key)
            if kernel is None and key not in kernels:
                # After a write that the sample missed, a new kernel would hold other
                # weights than the older ones, or mix old and new ones itself.
                if not packs.snapshot.is_current(True):
                    layer._opsmith_frozen.packs = None
                    return None
                with self.making_constants():
                    kernel = packs.add_kernel(key, sizing, x)
            result = None if kernel is None else kernel(Input=x)["Output"]
        except Error:
            return None
        # What an empty result means is for the stock op to say.
        if result is None or 0 in result.shape:
            return None
        note_reason(layer, None)
        return result

    def warm_up_packed(self, layer: Module, x: Tensor) -> bool:
        """Returns whether the packed kernels will serve every call."""
        frozen = layer._opsmith_frozen
        packs = frozen and self.usable_packs_of(layer)
        if not packs:
            return False
        # An activation alone is not folded for an input that needs a gradient.
        if self.run_folded(layer, x) is None or packs.norm is None:
            self.run_packed(layer, packs, False, x)
        return bool(frozen.has_stock_call)

    def constant_weights(self, layer: Module) -> tuple[Tensor, Tensor | None]:
        with self.making_constants():
            for hook in self.weight_hooks_of(layer):
                hook(layer, ())
            return _detach(layer.weight, layer.bias)

    def _packs_in_place_of_call(self, layer: Module, x: Tensor) -> Packs | None:
        is_allowed = self.takes_input(layer, x) and self.may_skip_call(layer)
        return self.packs_of(layer) if is_allowed else None

    def _has_assigned_weights(self, layer: Module) -> bool:
        """Whether other code, such as a hypernetwork, computes the weights."""
        return _is_any_assigned(layer) and not self.weight_hooks_of(layer)

    def _make_packs(self, layer: Module, followers: list[Module]) -> Packs | None:
        sources = self._sources_of(layer)
        if sources is None or not self._can_pack_all(sources.tensors):
            return None
        chain = chain_of(layer, followers, self.follower_of)
        norm = chain[0].module if chain and chain[0].is_norm else None
        if norm is not None and not self._has_fixed_statistics(norm):
            chain, norm = (), None
        statistics = None if norm is None else self.statistics_of(norm)
        # Their settings say whether and how they are folded.
        sources.tables += map(vars, followers)
        if norm is not None and statistics is not None:
            sources.tables += norm._parameters, norm._buffers
            sources.tensors += statistics[:4]

        weight, bias = self.constant_weights(layer)
        snapshot = sources.take_snapshot(self.write_counter_for)
        return Packs(snapshot, layer._parameters, weight, bias, chain, statistics)

    def _can_pack_all(self, tensors: Iterable[Tensor | None]) -> bool:
        return all(tensor is None or self.can_pack(tensor) for tensor in tensors)

    def _has_fixed_statistics(self, norm: Module) -> bool:
        """Whether the norm uses only tensors whose changes can be seen."""
        return (
            not norm.training
            and not list(norm.children())
            and not _is_any_assigned(norm)
            and self._can_pack_all(
                [*norm._parameters.values(), *norm._buffers.values()]
            )
        )

    def _sources_of(self, layer: Module) -> Sources | None:
        """Returns None if a weight may depend on something that cannot be watched."""
        sources = Sources([layer._parameters], [])
        hooks = self.weight_hooks_of(layer)
        hooked = [getattr(hook, "_tensor_name", None) or hook.name for hook in hooks]
        if hooks:
            sources.tables += layer._forward_pre_hooks, layer._buffers
        for name in WEIGHT_NAMES:
            if parametrized := self.parametrized_sources(layer, name):
                sources.tables += parametrized.tables
                sources.tensors += parametrized.tensors
            elif name in hooked:
                # A hook reads tensors with names such as `weight_g` and `weight_mask`.
                stored = (layer._parameters | layer._buffers).items()
                sources.tensors += (
                    t for key, t in stored if key.startswith(name + "_")
                )
            elif hasattr(type(layer), name) or _is_assigned(layer, name):
                return None
            elif (tensor := layer._parameters.get(name)) is not None:
                sources.tensors.append(tensor)
            elif name == "weight" or not hasattr(layer, name):
                return None
        return sources


def _detach(weight: Tensor, bias: Tensor | None) -> tuple[Tensor, Tensor | None]:
    return weight.detach(), None if bias is None else bias.detach()


def _is_any_assigned(module: Module) -> bool:
    return any(_is_assigned(module, name) for name in WEIGHT_NAMES)


def _is_assigned(module: Module, name: str) -> bool:
    """Whether a weight is a plain tensor. Paddle keeps those among the buffers."""
    return name in module._buffers or module.__dict__.get(name) is not None
