"""A promise as a tensor with no data, which sees every op that is applied to it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

from opsmith._layers import promises
from opsmith._layers.promises import Claim
from opsmith.torch._activations import activation_of_call

#: No step changes what these return.
_METADATA = {
    *(Tensor.size, Tensor.dim, Tensor.numel, Tensor.__len__, Tensor.is_floating_point),
    *(getattr(Tensor, name).__get__ for name in ("shape", "ndim", "dtype", "device")),
}


class Promise(Tensor):
    claim: Claim
    input_version: int | None
    #: The tensor that it stands for, once that exists.
    value: Tensor | None

    def __new__(cls, claim: Claim) -> Promise:
        like = claim.result
        self: Promise = Tensor._make_wrapper_subclass(
            cls, like.shape, like.stride(), dtype=like.dtype, device=like.device
        )
        self.claim, self.value = claim, None
        self.input_version = _version_of(claim.x)
        promises.track(self)
        return self

    def __init__(self, claim: Claim):
        pass

    @classmethod
    def __torch_function__(
        cls,
        func: Callable[..., Any],
        types: Sequence[type],
        args: Sequence[Any] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        kwargs = kwargs or {}
        first = args[0] if args else None
        if type(first) is Promise and first.value is None:
            if func in _METADATA:
                return func(first.claim.result, *args[1:], **kwargs)
            activation, is_in_place = activation_of_call(func, args, kwargs)
            step = first.claim.next_step()
            if step and not step.is_norm and step.activation == activation:
                result = first.claim.advance()
                return first.become(result) if is_in_place else result
        return cls.__torch_dispatch__(func, types, args, kwargs)

    @classmethod
    def __torch_dispatch__(  # type: ignore[override]
        cls,
        func: Callable[..., Any],
        types: Sequence[type],
        args: Sequence[Any] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        args, kwargs = tree_map_only(Promise, Promise.resolve, (args, kwargs or {}))
        # A promise in a container that was not searched comes back by dispatch.
        with torch._C.DisableTorchFunctionSubclass():
            return func(*args, **kwargs)

    def resolve(self) -> Tensor:
        """Computes the true value, and stops folding past it."""
        if self.value is None:
            claim = self.claim
            claim.give_up()
            claim.is_spent = True
            if _version_of(claim.x) != self.input_version:
                raise InputOverwrittenError(
                    f"the result of a frozen {type(claim.layer).__name__} was used "
                    "otherwise than with example_inputs, after its input had been "
                    "overwritten. It is no longer folded, so call the model again."
                )
            done = claim.chain[: claim.done]
            with torch.autocast(claim.result.device.type, enabled=False):
                self.value = claim.layer._run_packed(claim.x, done, *claim.options)
        assert self.value is not None
        return self.value

    def become(self, value: Tensor) -> Tensor:
        """Turns this very object into a plain tensor."""
        vars(self).clear()
        self.__class__ = Tensor  # type: ignore[assignment]
        torch._C._swap_tensor_impl(self, value.detach())
        return self


class InputOverwrittenError(RuntimeError):
    """A promise could not be kept."""


def _version_of(tensor: Tensor) -> int | None:
    return None if tensor.is_inference() else tensor._version
