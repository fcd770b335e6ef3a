"""Name a model's layers in what JAX traces, so that a profile can tell them apart."""

import inspect
import re
from collections.abc import Callable
from functools import wraps
from typing import Any

import jax
from flax import nnx

from jaxcog.models.base import Model


def name_layers(model: Model) -> None:
    """Make each layer trace under its path, and the model's own methods under their names."""
    for path, layer in list(nnx.iter_graph(model)):
        if isinstance(layer, nnx.Module) and not isinstance(layer, nnx.Dict | nnx.List):
            kind = type(layer)
            methods = {
                name: _named(method, ".".join(map(str, path)) or f"{kind.__name__}.{name}")
                for name, method in inspect.getmembers(kind, inspect.isfunction)
                if name == "__call__" or _is_own(kind, name)
            }
            object.__setattr__(layer, "__class__", type(kind.__name__, (kind,), methods))


def layer_in(operation: str) -> str:
    """Return the innermost layer that the name of a compiled operation holds, if any."""
    return ["", *re.findall(r"<<(.*?)>>", operation)][-1]


def _is_own(kind: type, name: str) -> bool:
    is_plain = inspect.isfunction(inspect.getattr_static(kind, name))
    return is_plain and name[0] != "_" and getattr(kind, name) is not getattr(Model, name, None)


def _named(method: Callable, name: str) -> Callable:
    @wraps(method)
    def in_scope(*arguments: Any, **options: Any) -> Any:
        with jax.named_scope(f"<<{name}>>"):
            return method(*arguments, **options)

    return in_scope
