from jaxcog.cli import options as o
from jaxcog.reporting import tables
from jaxcog.reporting.terminal import as_text
from jaxcog.runs.run import Run


def errors(path: o.RunPath) -> None:
    """Show which phones a run gets wrong on its test words, and how badly."""
    from jaxcog.analysis.mistakes import mistakes_of

    run = Run(path)
    found = mistakes_of(run)
    print(
        as_text(
            *(
                table(run.config.setup, found, "")
                for table in (tables.error_shares, tables.confusions)
            )
        )
    )
