from jaxcog import api
from jaxcog.cli import options as o
from jaxcog.reporting import tables
from jaxcog.reporting.terminal import as_text


def compare(paths: o.RunPaths, as_json: o.Json = False) -> None:
    """Compare runs by win rates, differences and their significance, beside a copying baseline."""
    found = api.compare(paths)
    if as_json:
        o.print_json(found.to_dict())
    else:
        print(
            as_text(tables.by_direction(found), tables.win_rates(found), tables.significance(found))
        )
