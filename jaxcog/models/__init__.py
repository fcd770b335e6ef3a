"""Architectures, each written for one word. The names in `__all__` are public: see
`docs/architectures.md`.
"""

from jaxcog.models.attention import Attention, MultiHead
from jaxcog.models.base import Memory, Model, Source
from jaxcog.models.dropout import Dropout
from jaxcog.models.gru import GRU
from jaxcog.models.linear import Linear

__all__ = ["GRU", "Attention", "Dropout", "Linear", "Memory", "Model", "MultiHead", "Source"]
