from jaxcog import api
from jaxcog.cli import options as o
from jaxcog.reporting import tables
from jaxcog.reporting.terminal import as_text


def errors(path: o.RunPath) -> None:
    """Show which phones a run gets wrong on its test words, and how badly."""
    found, name = api.errors(run := api.load(path)), run.config.setup
    print(as_text(tables.error_shares(name, found, ""), tables.confusions(name, found, "")))
