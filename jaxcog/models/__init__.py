"""This package holds architectures, each written for one word. See `docs/architectures.md`.

The names in `__all__` are public. They are imported on first use, so that `settings` needs no JAX.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jaxcog.data.extras import Extra
    from jaxcog.models.base import Memory, Model, Source
    from jaxcog.models.layers.attention import Attention, MultiHead
    from jaxcog.models.layers.dropout import Dropout
    from jaxcog.models.layers.gru import GRU
    from jaxcog.models.layers.linear import Linear

__all__ = [
    "GRU",
    "Attention",
    "Dropout",
    "Extra",
    "Linear",
    "Memory",
    "Model",
    "MultiHead",
    "Source",
]

_MODULES = ("base", "layers.attention", "layers.dropout", "layers.gru", "layers.linear")


def __getattr__(name: str) -> Any:
    for module in _MODULES if name in __all__ else ():
        if found := getattr(import_module(f"{__name__}.{module}"), name, None):
            return found
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
