from jaxcog.analysis.answers import read_answers
from jaxcog.cli import options as o
from jaxcog.cli.grid import print_tables
from jaxcog.report import tables
from jaxcog.runs.run import Run


def errors(path: o.RunPath) -> None:
    """Which phones a run gets wrong on its test words, and how badly."""
    from jaxcog.analysis.mistakes import analyse

    run = Run(path)
    found = analyse(answer for seed in run.config.seeds for answer in read_answers(run, seed))
    print_tables(
        *(table(run.config.setup, found, "") for table in (tables.error_shares, tables.confusions))
    )
