"""Folding in a model's own `forward`, where any code may come between two steps.

A layer runs its whole chain at once, but returns a promise: a tensor with no data that
stands for its own result. Each expected step turns a promise into the next one, and the
last step gives the real tensor. Any other use computes the true value, and cuts the
chain there for good. So the example decides only speed.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as stock
from torch.utils._pytree import tree_map_only

from opsmith._layers.folding import Chain, Statistics, Step
from opsmith._layers.layers import FrozenState
from opsmith.torch._activations import activation_of_call

#: No step changes what these return.
_METADATA = {
    *(Tensor.size, Tensor.dim, Tensor.numel, Tensor.__len__, Tensor.is_floating_point),
    *(getattr(Tensor, name).__get__ for name in ("shape", "ndim", "dtype", "device")),
}
_made: ContextVar[list[weakref.ref[Promise]] | None] = ContextVar("made", default=None)


class FoldedCall(NamedTuple):
    """One call of a layer and its chain."""

    frozen: FrozenState
    chain: Chain
    result: Tensor
    #: Repeats the call with another chain, on an input that no other code can reach.
    repeat: Callable[[Chain], Any]
    norm: Statistics | None


class Promise(Tensor):
    """Stands for the value after the first `done` steps of a call."""

    call: FoldedCall
    done: int
    #: None once it is taken, since its result may then be overwritten.
    next_step: Step | None
    value: Tensor | None
    #: So that DLPack's consumers, our kernels among them, ask through Python.
    __dlpack_c_exchange_api__ = None

    def __new__(cls, call: FoldedCall, done: int = 0) -> Promise:
        like = call.result
        self: Promise = Tensor._make_wrapper_subclass(
            cls, like.shape, like.stride(), dtype=like.dtype, device=like.device
        )
        # Native code that reads it gets an error, and not a null pointer.
        torch._C._set_throw_on_mutable_data_ptr(self)
        if (made := _made.get()) is not None:
            made.append(weakref.ref(self))
        return self

    def __init__(self, call: FoldedCall, done: int = 0):
        self.call, self.done = call, done
        self.next_step, self.value = call.chain[done], None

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
        if type(first) is Promise and first.next_step and not first.next_step.is_norm:
            activation, is_in_place = activation_of_call(func, args, kwargs)
            if activation == first.next_step.activation:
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
        args, kwargs = tree_map_only(Promise, Promise.resolve, (args, kwargs or {}))
        return func(*args, **kwargs)

    def advance(self) -> Tensor:
        self.next_step, done = None, self.done + 1
        is_last = done == len(self.call.chain)
        return self.call.result if is_last else Promise(self.call, done)

    def resolve(self) -> Tensor:
        """Computes the true value, and stops folding past it."""
        if self.value is None:
            self.next_step = None
            self.call.frozen.cut_chain(self.done)
            value = self.call.repeat(())
            if self.done and (norm := self.call.norm):
                value = stock.batch_norm(value, *norm[:4], eps=norm.epsilon)
            self.value = value
        return self.value

    def become(self, value: Tensor) -> Tensor:
        """Turns this very object into a plain tensor."""
        for name in Promise.__annotations__:
            vars(self).pop(name, None)
        former: Any = value.detach()
        torch._C._swap_tensor_impl(self, former)
        # PyTorch may still hold the promise, as a saved or a batched tensor.
        self.__class__, former.__class__ = Tensor, Promise  # type: ignore[assignment]
        former.next_step, former.value = None, value
        return self


def settle(promise: Promise | None) -> None:
    if type(promise) is Promise:
        promise.become(promise.resolve())


@contextmanager
def scope() -> Iterator[None]:
    """One call of the whole model. Promises are made only in it, and end with it."""
    made: list[weakref.ref[Promise]] = []
    token = _made.set(made)
    try:
        yield
    finally:
        _made.reset(token)
    for reference in made:
        settle(reference())


def are_allowed() -> bool:
    # An autograd.Function, which turns this flag off, would attach a graph to one.
    return _made.get() is not None and (
        torch._C._is_fwd_grad_enabled() or torch.is_inference_mode_enabled()
    )
