"""Define architectures, each written for one word. See `docs/architectures.md`.

The names in `__all__` are public. They are imported on first use, so that `settings` needs no JAX.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jaxcog.data.corpus import Form
    from jaxcog.data.extras import Extra
    from jaxcog.data.vocabulary import END
    from jaxcog.models.base import Memory, Model, Output, Source, Target
    from jaxcog.models.layers.attention import Attention, MultiHead
    from jaxcog.models.layers.dropout import Dropout
    from jaxcog.models.layers.gru import GRU
    from jaxcog.models.layers.linear import Linear
    from jaxcog.models.recurrent import RecurrentModel

__all__ = [
    "END",
    "GRU",
    "Attention",
    "Dropout",
    "Extra",
    "Form",
    "Linear",
    "Memory",
    "Model",
    "MultiHead",
    "Output",
    "RecurrentModel",
    "Source",
    "Target",
]

_LAYERS = (f"models.layers.{name}" for name in ("attention", "dropout", "gru", "linear"))
_MODULES = ("data.extras", "data.vocabulary", "models.base", *_LAYERS, "models.recurrent")


def __getattr__(name: str) -> Any:
    for module in _MODULES if name in __all__ else ():
        if found := getattr(import_module(f"jaxcog.{module}"), name, None):
            return found
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
