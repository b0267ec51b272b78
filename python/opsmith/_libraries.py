"""What differs between array libraries.

The extension asks `library_of` once for each type of array, and calls the
result's methods only on its slow paths. No library is imported until one of its
arrays is seen.
"""

from __future__ import annotations

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from importlib import import_module
from operator import attrgetter, methodcaller
from typing import Any

from opsmith._core import Error

#: The `stream` for `__dlpack__` of a consumer that stays on the producer's stream.
NO_WAIT = -1


class Library:
    """NumPy, whose arrays also serve as the results of any unknown kind."""

    gives_numpy = True
    is_mutable = True
    #: Whether it has the other methods of `GpuFramework`.
    takes_gpu = False
    #: Pairs of a getter and its usual result. Any other result leads to `check`.
    usual_flags: Sequence[tuple[Callable[[Any], bool], bool]] = ()
    #: Tells autograd that an array is written in place.
    note_write: Callable[[Any], object] | None = None
    #: Makes a result from its shape, its strides and a dtype of the library's.
    #: Without it the library wraps our memory.
    empty_on_cpu: Callable[[tuple[int, ...], tuple[int, ...], Any], Any] | None = None

    def check(self, array: Any, name: str) -> None:
        """May refuse an array that is complex, or has an unusual flag."""

    def expose(self, array: Any, name: str, writing: bool) -> tuple[Any, str | None]:
        """Helps with an array that neither DLPack nor the buffer protocol gave up.

        Returns a view that they may take, and the true dtype if the view hides it.
        """
        numpy = sys.modules.get("numpy")
        if numpy is None or not isinstance(array, numpy.ndarray):
            return array, None
        dtype = array.dtype
        if writing and not array.flags.writeable:
            raise Error(f"{name} is read-only, but an output must be writable")
        if not dtype.isnative:
            raise Error(
                f"{name} has the dtype {dtype.str}, but must be in native byte order"
            )
        if dtype.hasobject or dtype.itemsize not in (1, 2, 4, 8):
            raise Error(f"{name} has the dtype {dtype}, which no op takes")
        return array.view(f"u{dtype.itemsize}"), dtype.name

    def stream(self, device: int) -> int:
        """Returns the CUDA stream that this library now uses on a GPU."""
        raise Error("arrays on a GPU must be PyTorch's or CuPy's")

    def wrap(self, result: Any, dtype: str) -> Any:
        """Makes a result of this kind. NumPy's come here only as unsigned bits."""
        return result.view(getattr(import_module("ml_dtypes"), dtype))


class Framework(Library):
    """A library that makes its arrays with `from_dlpack`."""

    gives_numpy = False

    def __init__(self, module: str):
        self.module = import_module(module)

    def wrap(self, result: Any, dtype: str) -> Any:
        return self.module.from_dlpack(result)


class Jax(Framework):
    is_mutable = False


class GpuFramework(Framework, ABC):
    """A library whose arrays may be on a GPU."""

    takes_gpu = True

    @abstractmethod
    def lend(self, array: Any) -> Any:
        """Returns what DLPack should import, having waited for no stream."""

    @abstractmethod
    def empty(
        self, device: int, shape: list[int], strides: list[int] | None, dtype: str
    ) -> Any:
        """Makes a result on a GPU. It need not have the `strides`."""


class Cupy(GpuFramework):
    def lend(self, array: Any) -> Any:
        return array.__dlpack__(stream=NO_WAIT)

    def stream(self, device: int) -> int:
        return int(self.module.cuda.get_current_stream(device).ptr)

    def empty(
        self, device: int, shape: list[int], strides: list[int] | None, dtype: str
    ) -> Any:
        with self.module.cuda.Device(device):
            return self.module.empty(shape, dtype)


class Autograd(Framework):
    """Its first usual flag says that a tensor needs no gradient."""

    def check(self, array: Any, name: str) -> None:
        getter, usual = self.usual_flags[0]
        if getter(array) != usual and self.module.is_grad_enabled():
            library = self.module.__name__
            raise Error(
                f"{name} needs a gradient, but a kernel records none. Use the layers "
                f"and functions of opsmith.{library}, or detach it, or call under "
                f"{library}.no_grad()."
            )

    def expose(self, array: Any, name: str, writing: bool) -> tuple[Any, str | None]:
        return array.detach(), None


class Paddle(Autograd):
    usual_flags = ((attrgetter("stop_gradient"), True),)
    note_write = methodcaller("_bump_inplace_version")


class Torch(Autograd, GpuFramework):
    def __init__(self, module: str):
        super().__init__(module)
        self.usual_flags = (
            (attrgetter("requires_grad"), False),
            (self.module.Tensor.is_neg, False),
        )
        self.note_write = self.module.autograd.graph.increment_version
        # PyTorch cannot resize a tensor that wraps our memory. The allocator of its
        # compiled graphs takes a third of the time of the public one.
        try:
            self.empty_on_cpu = self.module._C._dynamo.guards._empty_strided_cpu
        except AttributeError:
            self.empty_on_cpu = lambda shape, strides, dtype: self.module.empty_strided(
                shape, strides, dtype=dtype, device="cpu"
            )

    def check(self, array: Any, name: str) -> None:
        super().check(array, name)
        if array.is_neg() or array.is_conj():
            raise Error(
                f"{name} is a lazily negated or conjugated view, but its memory must "
                "hold its values. Call resolve_neg() or resolve_conj()."
            )

    def lend(self, array: Any) -> Any:
        return array.detach().__dlpack__(stream=NO_WAIT) if array.is_cuda else array

    def stream(self, device: int) -> int:
        return int(self.module.cuda.current_stream(device).cuda_stream)

    def empty(
        self, device: int, shape: list[int], strides: list[int] | None, dtype: str
    ) -> Any:
        options = {"dtype": getattr(self.module, dtype), "device": f"cuda:{device}"}
        if strides is None:
            return self.module.empty(shape, **options)
        return self.module.empty_strided(shape, strides, **options)


_FRAMEWORKS = {
    "torch": (Torch, "torch"),
    "cupy": (Cupy, "cupy"),
    "paddle": (Paddle, "paddle"),
    "jaxlib": (Jax, "jax.dlpack"),
}


def library_of(kind: type) -> Library:
    if hasattr(kind, "__dlpack__"):
        for base in kind.__mro__:
            if found := _FRAMEWORKS.get(base.__module__.partition(".")[0]):
                return found[0](found[1])
    return Library()
