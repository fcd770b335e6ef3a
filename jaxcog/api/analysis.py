"""Study trained runs, given as runs, as folders or as a sweep's points."""

from collections.abc import Iterable
from pathlib import Path

from jaxcog.analysis.probes import running
from jaxcog.analysis.rows import Comparison, Mistakes, Probed
from jaxcog.analysis.systems import gather
from jaxcog.api.arguments import Place, RunLike, each_of, opened, path_or_none
from jaxcog.reading.read import Data


def compare(*runs: RunLike | Iterable[RunLike], metric: str = "") -> Comparison:
    """Compare runs with each other and with copying, on the seeds and directions that all have.

    Args:
        runs: Runs, a sweep's points, or a sweep's folder, which stands for its six best points.
        metric: One of bleu, accuracy and edit_distance. By default, the sweep's or else the data's.

    >>> found = pandas.DataFrame(jaxcog.compare(run))
    >>> found[["a", "b", "direction"]].values.tolist()
    [['m-nmt+m', 'copy', 'es>it'], ['m-nmt+m', 'copy', 'it>es'], ['m-nmt+m', 'copy', 'mean']]
    """
    systems = gather(each_of(runs), opened, metric)
    from jaxcog.analysis import comparison

    found = comparison.compare(systems.runs, systems.metric)
    found.cautions += systems.notes
    return found


def errors(run: RunLike) -> Mistakes:
    """Find which phones a run gets wrong in its test words, and how badly.

    >>> jaxcog.errors(run)[0].kind in ("close", "wrong")
    True
    """
    from jaxcog.analysis.mistakes import mistakes_of

    return mistakes_of(opened(run))


def probe(
    name: str,
    *runs: RunLike | Iterable[RunLike],
    sets: Data = None,
    ancestor: str | None = None,
    trust: bool = False,
) -> Probed:
    """Run one of the paper's probes, and store its result in the first run for `report`.

    Args:
        name: phonotactics, phones, correspondences or protoform. The last takes several runs.
        sets: For correspondences, your own minimal sets as a cognate table.
        ancestor: For protoform, the language to predict. By default, the run's.

    >>> sorted({measure.row for measure in jaxcog.probe("phones", run)})
    ['chance', 'trained', 'untrained']
    """
    return running.probe(name, [opened(run, trust) for run in each_of(runs)], sets, ancestor)


def report(
    *runs: RunLike | Iterable[RunLike],
    out: Place,
    export: Place | None = None,
    metric: str = "",
    trust: bool = False,
    force: bool = False,
) -> Path:
    """Write one page with the scores, comparisons, errors, probes and predictions of some runs.

    Args:
        runs: As for `compare`. A sweep's folder adds its ranking, and a plot for each setting.
        out: The HTML file to write, which is also returned.
        export: A folder for the figures as PDF, and the tables as LaTeX.
        metric: As for `compare`.
        force: Replace files that are in the way.

    >>> jaxcog.report(run, out="report.html").name
    'report.html'
    """
    systems = gather(each_of(runs), lambda run: opened(run, trust), metric)
    from jaxcog.reporting.page import write_report

    write_report(systems, Path(out), path_or_none(export), force)
    return Path(out)
