"""Architectures, each written for one word. The names in `__all__` are public: see
`docs/architectures.md`.
"""

from jaxcog.models.base import Memory, Model, Source
from jaxcog.models.dropout import Dropout
from jaxcog.models.linear import Linear

__all__ = ["Dropout", "Linear", "Memory", "Model", "Source"]
