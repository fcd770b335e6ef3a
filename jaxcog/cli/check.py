from typing import Annotated

from typer import Argument

from jaxcog import api
from jaxcog.cli import options as o


def check(
    architecture: Annotated[str, Argument(help="Such as my_model.py:MyModel.")],
    preset: o.Preset = None,
    changes: o.Changes = None,
) -> None:
    """Test that an architecture keeps the rules that training and beam search rely on."""
    settings = o.settings({"changes": changes})
    settings.pop("architecture", None)
    api.check(architecture, config=preset, on_rule=lambda row: print(f"ok: {row.rule}"), **settings)
