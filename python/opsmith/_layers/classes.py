"""Changes the class of a live module, and changes it back.

The object stays, and with it its parameters, its hooks and every reference to it.
"""

from __future__ import annotations

import functools
import inspect
from typing import Any

from opsmith._layers import Module

#: The start of the name of every attribute that we put on a module.
PREFIX = "_opsmith_"
#: The methods of a stock layer that ours replace.
KERNEL_METHODS = ("forward", "_conv_forward")


def remember(module: Module, **values: Any) -> None:
    """Sets our attributes, past the framework's slow `__setattr__`."""
    module.__dict__.update({PREFIX + name: value for name, value in values.items()})


def extend(module: Module, mixin: type) -> None:
    """Adds `mixin` to the bases of the module's class."""
    if not isinstance(module, mixin):
        original, mixins = _recipe(module)
        combined = _combine(original, (*mixins, mixin))
        if combined is mixin:  # A user may make one of this class too.
            remember(module, recipe=(original, (mixin,)))
        _assign(module, combined)


def revert(module: Module) -> None:
    """Undoes `extend` and `remember`."""
    original, mixins = _recipe(module)
    if mixins:
        _assign(module, original)
    for name in [name for name in vars(module) if name.startswith(PREFIX)]:
        del module.__dict__[name]


def overrides(module: Module, stock: type, *methods: str) -> bool:
    """Whether the module's class, or the module itself, replaces one of `methods`."""
    return any(
        name in vars(module)
        or getattr(type(module), name, None) is not getattr(stock, name, None)
        for name in methods
    )


def original_class(module: Module) -> type:
    return _recipe(module)[0]


def _is_parametrized(module: Module) -> bool:
    """PyTorch then gives the module a class of its own, which must stay outermost."""
    return "parametrizations" in vars(module).get("_modules", ())


def _is_traced(module: Module) -> bool:
    """So it does for a GraphModule, whose code it keeps and rewrites in that class."""
    return type(module).__qualname__.endswith(".GraphModuleImpl")


def _recipe(module: Module) -> tuple[type, tuple[type, ...]]:
    is_wrapped = _is_parametrized(module) or _is_traced(module)
    own = type(module).__bases__[0] if is_wrapped else type(module)
    given = vars(module).get(PREFIX + "recipe", (own, ()))
    recipe: tuple[type, tuple[type, ...]] = vars(own).get(PREFIX + "recipe", given)
    return recipe


def _assign(module: Module, cls: type) -> None:
    if _is_traced(module):
        type(module).__bases__ = (cls,)
        return
    if _is_parametrized(module):
        cls = type(type(module).__name__, (cls,), dict(vars(type(module))))
    set_class(module, cls)


def set_class(module: Module, cls: type) -> None:
    """Goes past the framework's `__setattr__`, and any property `__class__`."""
    vars(object)["__class__"].__set__(module, cls)


class _Unannounced:
    def __init_subclass__(cls) -> None:
        """The original's may need arguments, or put the class in a registry."""


@functools.cache
def _combine(original: type, mixins: tuple[type, ...]) -> type:
    if len(mixins) == 1 and issubclass(mixins[0], original):
        return mixins[0]

    # Pickle cannot find this class by its name.
    def reduce(self: Module, protocol: int) -> tuple[Any, ...]:
        if any("__reduce__" in vars(base) for base in original.__mro__[:-1]):
            build, arguments, *rest = self.__reduce__()
            return (rebuild_module, (build, arguments, mixins), *rest)
        return (new_module, (original, mixins), *object.__reduce_ex__(self, 2)[2:])

    members: dict[str, Any] = {
        "__module__": original.__module__,
        PREFIX + "recipe": (original, mixins),
        "__reduce_ex__": reduce,
    }
    # Our layer goes behind a user's subclass, whose `super()` then finds it.
    behind = [mixin for mixin in mixins if hasattr(mixin, PREFIX + "runner")]
    ahead = [mixin for mixin in mixins[::-1] if mixin not in behind]
    own = [] if any(issubclass(mixin, original) for mixin in behind) else [original]
    first = type("_First", (_Unannounced,), {})
    combined = type(original.__name__, (first, *ahead, *own, *behind), members)
    if behind:
        _mend_super_calls(original, combined, first)
    return combined


def _mend_super_calls(original: type, combined: type[Any], first_base: type) -> None:
    """With `super(type(self), self)`, a method would find itself, and never return.

    So the combined class takes such a method, and its first base the one to be called.
    """
    for name in KERNEL_METHODS:
        method = vars(original).get(name)
        inherited = getattr(super(original, combined), name, None)
        if inherited and _may_name_own_class(method):
            setattr(combined, name, method)
            setattr(first_base, name, inherited)


def _may_name_own_class(method: object) -> bool:
    names = method.__code__.co_names if inspect.isfunction(method) else ()
    return "super" in names and ("type" in names or "__class__" in names)


def new_module(original: type, mixins: tuple[type, ...]) -> Module:
    """Stored pickles name this function, so its name and arguments must stay."""
    return object.__new__(_combine(original, mixins))


def rebuild_module(build: Any, arguments: Any, mixins: tuple[type, ...]) -> Module:
    """Stored pickles name this too, for a class that has its own `__reduce__`."""
    module = build(*arguments)
    for mixin in mixins:
        extend(module, mixin)
    return module
