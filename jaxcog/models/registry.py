"""From the `architecture` setting to its class."""

import pkgutil

from jaxcog.errors import unknown
from jaxcog.models.base import Model

ARCHITECTURES = {
    "gru": "jaxcog.models.fused_model:GRUModel",
}


def architecture(name: str) -> type[Model]:
    if name not in ARCHITECTURES:
        raise unknown("architecture", name, ARCHITECTURES)
    return pkgutil.resolve_name(ARCHITECTURES[name])
