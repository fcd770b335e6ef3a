from typing import Annotated

from typer import Argument

from jaxcog.cli import backend
from jaxcog.cli import options as o
from jaxcog.config import load_config


def check(
    architecture: Annotated[str, Argument(help="Such as my_model.py:MyModel.")],
    preset: o.Preset = None,
    changes: o.Changes = None,
) -> None:
    """Test that an architecture keeps the rules that training and beam search rely on."""
    config = load_config(preset, **o.settings(locals()))
    backend.start()
    from jaxcog.engine import conformance
    from jaxcog.models import registry

    for promise in conformance.check(registry.architecture(architecture), config):
        print(f"ok: {promise}")
