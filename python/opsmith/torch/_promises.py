"""PyTorch's promises: tensors with no data, which turn into the true value if read."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as stock
from torch.utils._pytree import tree_map_only

from opsmith._layers import promises
from opsmith._layers.folding import Chain, Statistics
from opsmith.torch._activations import activation_of_call

#: No step changes what these return.
_METADATA = {
    *(Tensor.size, Tensor.dim, Tensor.numel, Tensor.__len__, Tensor.is_floating_point),
    *(getattr(Tensor, name).__get__ for name in ("shape", "ndim", "dtype", "device")),
}


@dataclass
class RepeatableCall(promises.FoldedCall):
    #: Repeats the call with another chain, on an input that no other code can reach.
    repeat: Callable[[Chain], Any]
    norm: Statistics | None


class Promise(Tensor, promises.Promise):
    call: RepeatableCall
    value: Tensor | None = None
    #: So that DLPack's consumers, our kernels among them, ask through Python.
    __dlpack_c_exchange_api__ = None

    def __new__(cls, call: RepeatableCall, done: int = 0) -> Promise:
        like = call.result
        # `t.data = promise` has no hook, and would leave `t` with a null pointer. It
        # refuses a meta tensor. All other code is told the result's device.
        self: Promise = Tensor._make_wrapper_subclass(
            cls,
            like.shape,
            like.stride(),
            dtype=like.dtype,
            device=torch.device("meta"),
            dispatch_device=True,
        )
        # Native code that reads it gets an error, and not a null pointer.
        torch._C._set_throw_on_mutable_data_ptr(self)
        return self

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
        if (
            type(first) is Promise
            and (step := first.claim.next_step)
            and not step.is_norm
        ):
            activation, is_in_place = activation_of_call(func, args, kwargs)
            if activation == step.activation:
                result = first.advance()
                return first.become(result) if is_in_place else result
        if func not in _METADATA:
            tree_map_only(Promise, settle, (args, kwargs))
        # A promise in a container that was not searched comes back by dispatch.
        with torch._C.DisableTorchFunctionSubclass():
            return func(*args, **kwargs)

    @classmethod
    def __torch_dispatch__(  # type: ignore[override]
        cls,
        func: Callable[..., Any],
        types: Sequence[type],
        args: Sequence[Any] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        if func is torch.ops.prim.device.default:
            return args[0].result_device
        # Under inference mode, `t.data = promise` leaves its check to us.
        if func is torch.ops.aten._has_compatible_shallow_copy_type.default:
            return False
        args, kwargs = tree_map_only(Promise, Promise.resolve, (args, kwargs or {}))
        return func(*args, **kwargs)

    @property
    def result_device(self) -> torch.device:
        like: Tensor = self.call.result if self.value is None else self.value
        return like.device

    def resolve(self) -> Tensor:
        """Computes the true value, and stops folding past it."""
        if self.value is None:
            self.claim.give_up()
            value = self.call.repeat(())
            if self.claim.done and (norm := self.call.norm):
                value = stock.batch_norm(value, *norm[:4], eps=norm.epsilon)
            self.value = value
        return self.value

    def become(self, value: Tensor) -> Tensor:
        """Turns this very object into a plain tensor."""
        claim = self.claim
        for name in "call", "claim", "value":
            vars(self).pop(name, None)
        former: Any = value.detach()
        torch._C._swap_tensor_impl(self, former)
        # PyTorch may still hold the promise, as a saved or a batched tensor.
        self.__class__, former.__class__ = Tensor, Promise  # type: ignore[assignment]
        former.claim, former.value = claim, value
        return self


def settle(promise: object) -> None:
    if type(promise) is Promise:
        promise.become(promise.resolve())


@contextmanager
def scope() -> Iterator[None]:
    """One call of the whole model. Promises are made only in it, and end with it."""
    claims: list[promises.Claim] = []
    try:
        with promises.scope(claims):
            yield
    except RuntimeError:
        # Native code may have refused a promise, unseen by us.
        promises.give_up_doubtful(claims)
        raise
    for claim in claims:
        settle(claim.promise())
