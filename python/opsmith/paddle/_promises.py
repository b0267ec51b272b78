"""Paddle's promises. Its ops cannot be watched, so none becomes the true value."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NoReturn

import paddle
from paddle import Tensor, nn

from opsmith._layers import promises
from opsmith.paddle import _calls


class Promise(promises.Promise):
    """It is no tensor, so Paddle's ops refuse it."""

    def __getattr__(self, name: str) -> Any:
        # No step changes these.
        if name in ("shape", "ndim", "dim", "dtype", "place"):
            return getattr(self.call.result, name)
        self._refuse()

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """`isinstance` asks for this, and its answer may steer the caller wrongly."""
        self.claim.give_up()
        return Promise

    def _refuse(self, *others: object) -> NoReturn:
        self.claim.give_up()
        raise TypeError("the result of a folded layer has no value")

    # Python would otherwise answer these for any object.
    __bool__ = __eq__ = __ne__ = __str__ = __reduce_ex__ = _refuse


@functools.cache
def _guard_comparisons() -> None:
    """`tensor == promise` alone would neither fail nor ask the promise anything."""

    def guarded(stock: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(stock)
        def compare(tensor: Tensor, other: object) -> Any:
            return other._refuse() if type(other) is Promise else stock(tensor, other)

        return compare

    for name in "__eq__", "__ne__":
        setattr(Tensor, name, guarded(getattr(Tensor, name)))


class PromiseScope(nn.Layer):
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Starts again, with no promises, if one was used or has escaped."""
        if not _calls.is_eager():
            return super().__call__(*args, **kwargs)
        _guard_comparisons()
        versions = [(x, x.inplace_version) for x in _tensors_in((args, kwargs))]
        random_state = paddle.get_rng_state()
        claims: list[promises.Claim] = []
        try:
            with promises.scope(claims):
                result = super().__call__(*args, **kwargs)
            if not promises.give_up_doubtful(claims):
                return result
        except Exception:
            if not promises.give_up_doubtful(claims):
                raise

        paddle.set_rng_state(random_state)
        if any(x.inplace_version != version for x, version in versions):
            raise RuntimeError(
                f"this frozen {type(self).__name__} used a folded layer's result in a "
                "way that example_inputs did not show, and cannot start again because "
                "it has modified an argument in place. That step is no longer folded: "
                "call it again with fresh arguments."
            )
        with promises.scope(None):
            return super().__call__(*args, **kwargs)


def _tensors_in(value: object) -> Iterator[Tensor]:
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, Mapping | tuple | list):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _tensors_in(item)
