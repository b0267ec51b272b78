"""Turns what Python users give into the JSON that the C API reads."""

from __future__ import annotations

import json
import math
import os
import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias, TypeVar

from opsmith import _core
from opsmith._core import Error, Kernel

#: A dict, JSON text, or the path of a JSON file.
Spec: TypeAlias = Mapping[str, Any] | str | os.PathLike[str]
Result = TypeVar("Result")


def compile(
    spec: Spec,
    target: str | None = None,
    *,
    quick: bool = False,
    any_shape: bool = False,
) -> Kernel:
    """Returns the fully optimised kernel for a spec, from the cache if it is there.

    With no target it runs on the CPU, or on the GPU that holds a call's arrays.
    With `quick` it returns at once, and is optimised in the background when it
    proves hot. With `any_shape`, calls may have other extents than the spec,
    except in a filter or a bias. A one-line function's kernel has both.
    """
    flags = bool(quick), bool(any_shape)
    return _with_json(spec, lambda text: _core.compile(text, target, *flags))


def shapes(spec: Spec) -> dict[str, Any]:
    """Returns the shape of each output, with -1 where only a call can tell.

    It checks the spec, and compiles nothing.
    """
    return _with_json(spec, _core.shapes)


def tune(
    spec: Spec,
    seconds: float = 10,
    target: str = "cpu",
    *,
    shapes: Mapping[str, Sequence[int]] | None = None,
    progress: Callable[[dict[str, float]], object] | None = None,
) -> dict[str, Any]:
    """Searches for the fastest schedule, and stores it for later compiles.

    `shapes` gives the extents to time for inputs with a -1. `progress` is called
    between timings; without it, a terminal shows a line. Returns a report with
    `untuned_seconds`, `tuned_seconds`, `schedule` and the path of the `record`.
    """
    example = _plain(shapes or {}, "shapes")
    shows_line = progress is None and sys.stderr is not None and sys.stderr.isatty()

    def show(now: dict[str, float]) -> None:
        gain = now["untuned_seconds"] / now["tuned_seconds"]
        line = f"{now['seconds']:.1f} of {seconds:g} s, {now['timed']} schedules"
        print(f"\r\033[Ktuning: {line}, {gain:.2f}x", end="", file=sys.stderr)

    def search(text: bytes) -> str:
        observer = show if shows_line else progress
        return _core.tune(text, target, seconds, example, observer)

    try:
        report: dict[str, Any] = json.loads(_with_json(spec, search))
    finally:
        if shows_line:
            print("\r\033[K", end="", file=sys.stderr, flush=True)
    if report["record"] is None:
        warnings.warn(f"no record was stored: {report['not_stored']}", stacklevel=2)
    return report


def unpickle_kernel(
    spec: str,
    target: str | None,
    bound: dict[str, Any],
    quick: bool = False,
    any_shape: bool = False,
) -> Kernel:
    """Stored pickles name this function, so its name and arguments must stay."""
    kernel = compile(spec, target, quick=quick, any_shape=any_shape)
    # Binding fixes the target, so a kernel without one has nothing bound.
    return kernel if target is None else kernel.bind(**bound)


def dispatcher(
    op: str, slots: Sequence[tuple[str, bool]], attrs: Sequence[str]
) -> Callable[..., Any]:
    """Returns the body of an op's one-line function.

    `slots` has the name of each input, and whether it holds weights.
    """

    def compile_call(
        inputs: dict[str, Any], settings: tuple[Any, ...], target: str
    ) -> Kernel:
        *values, unknown, math_mode, outputs = settings
        given = dict(zip(attrs, values, strict=True)) | (unknown or {})
        spec = {
            "op": op,
            "inputs": inputs,
            "attrs": {
                name: value for name, value in given.items() if value is not None
            },
            "options": {"math": math_mode},
        }
        if outputs is not None:
            spec["outputs"] = outputs
        return compile(spec, target, quick=True, any_shape=True)

    return _core.Dispatcher(slots, compile_call).call


def _with_json(spec: Spec, use: Callable[[bytes], Result]) -> Result:
    if isinstance(spec, Mapping):
        return use(json.dumps(_plain(spec, "spec")).encode())
    if isinstance(spec, str) and "{" in spec:
        return use(spec.encode(errors="replace"))
    if not isinstance(spec, str | os.PathLike):
        raise Error(
            f"the spec is a {type(spec).__name__}, "
            "but must be a dict, JSON text or a path"
        )
    try:
        with open(spec, "rb") as file:
            return use(file.read())
    except OSError as error:
        raise Error(f"{spec}: cannot read the spec: {error.strerror}") from error
    except Error as error:
        raise Error(f"{spec}: {error}") from None


def _plain(value: Any, field: str) -> Any:
    """Converts the numbers, arrays and dtypes of array libraries for `json`."""
    if isinstance(value, Mapping):
        return {str(key): _plain(item, str(key)) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [_plain(item, field) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    if value is None or isinstance(value, str | int | float):
        return value
    if field == "dtype":  # Such as numpy.float32, or torch.float32.
        return getattr(value, "__name__", str(value)).rpartition(".")[2]
    if hasattr(value, "tolist"):
        return _plain(value.tolist(), field)
    raise Error(
        f"{field} is {value!r}, but must be a number, a word, or a list of those"
    )
