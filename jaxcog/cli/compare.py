import json

from jaxcog.cli import backend
from jaxcog.cli import options as o
from jaxcog.cli.grid import print_tables
from jaxcog.report import tables
from jaxcog.runs.run import Run


def compare(paths: o.RunPaths, as_json: o.Json = False) -> None:
    """Win rates, differences by direction and their significance, beside a copying baseline."""
    runs = [Run(path) for path in paths]
    backend.start()
    from jaxcog.analysis import comparison

    found = comparison.compare(runs)
    if not as_json:
        print_tables(
            tables.by_direction(found), tables.win_rates(found), tables.significance(found)
        )
        return
    content = {
        "metric": found.metric,
        "seeds": found.seeds,
        "scores": {
            n: dict(zip(map(str, found.directions), own))
            for n, own in zip(found.systems, found.scores.tolist())
        },
        "win_rates": {
            n: dict(zip(found.systems, own))
            for n, own in zip(found.systems, found.win_rates.tolist())
        },
        "differences": [difference._asdict() for difference in found.differences],
    }
    print(json.dumps(content, ensure_ascii=False, indent=1))
