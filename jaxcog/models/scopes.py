"""Name a model's layers in what JAX traces, so that a profile can tell them apart."""

import inspect
import re
import weakref
from collections.abc import Callable
from functools import cache, wraps
from typing import Any

import jax
from flax import nnx

_PATHS: dict[int, str] = {}  # by each layer's id; a class for each would make their trees unlike


def name_layers(model: nnx.Module) -> None:
    """Make each layer trace under its path, and the model's own methods under their names."""
    for path, layer in list(nnx.iter_graph(model)):
        if isinstance(layer, nnx.Module) and not isinstance(layer, nnx.Dict | nnx.List):
            object.__setattr__(layer, "__class__", _with_scopes(type(layer)))
            _PATHS[id(layer)] = ".".join(map(str, path))
            weakref.finalize(layer, _PATHS.pop, id(layer), None)


def has_named_layers(model: nnx.Module) -> bool:
    return id(model) in _PATHS


def layer_in(operation: str) -> str:
    """Return the innermost layer that the name of a compiled operation holds, if any."""
    return ["", *re.findall(r"<<(.*?)>>", operation)][-1]


def _is_own(kind: type, name: str) -> bool:
    """Tell whether a method is a layer's own, and not one that every model or module has."""
    method = inspect.getattr_static(kind, name)
    is_plain = inspect.isfunction(method) and name[0] != "_"
    return is_plain and method.__module__ not in (nnx.Module.__module__, "jaxcog.models.base")


@cache
def _with_scopes(kind: Any) -> type:
    if "_has_scopes" in vars(kind):
        return kind
    methods = {
        name: _named(method, f"{kind.__name__}.{name}")
        for name, method in inspect.getmembers(kind, inspect.isfunction)
        if name == "__call__" or _is_own(kind, name)
    }
    is_pytree = getattr(kind, "_pytree__is_pytree", True)
    return type(kind.__name__, (kind,), methods | {"_has_scopes": True}, pytree=is_pytree)


def _named(method: Callable, name: str) -> Callable:
    @wraps(method)
    def in_scope(layer: nnx.Module, *arguments: Any, **options: Any) -> Any:
        with jax.named_scope(f"<<{_PATHS.get(id(layer)) or name}>>"):
            return method(layer, *arguments, **options)

    return in_scope
