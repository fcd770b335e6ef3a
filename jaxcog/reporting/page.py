"""Write the report, as one HTML file that needs nothing else."""

import io
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import matplotlib

from jaxcog.analysis import mistakes
from jaxcog.analysis.attention import pictures
from jaxcog.analysis.comparison import compare, names_of
from jaxcog.analysis.probes.results import PROBES, stored_results
from jaxcog.analysis.systems import Systems
from jaxcog.data.selection import usual_metric
from jaxcog.data.splits import rng_for
from jaxcog.exceptions import JaxcogError
from jaxcog.files import check_output
from jaxcog.jobs import ranking
from jaxcog.predicting.answers import Answer, read_answers
from jaxcog.predicting.run import Run
from jaxcog.reporting import explanations, figures, tables
from jaxcog.reporting.figures import Plot
from jaxcog.reporting.html import check_page, render
from jaxcog.reporting.ownership import check_replaceable, write_stamped
from jaxcog.reporting.sample import sample
from jaxcog.reporting.tables import Table

SEEDS_ANALYSED = 5  # for errors and the sample of predictions
ALWAYS_EXPORTED = ("scores.tex", "heatmaps.pdf")


class Section(NamedTuple):
    title: str
    notes: list[str]
    items: list[Table | Plot]


def check_report(out: Path, export: Path | None, force: bool) -> None:
    """Raise if a report could not be written, or would replace a file of the user's."""
    check_page(out, force)
    if export:
        check_output(export, force=True, is_folder=True)
    check_replaceable((export / name for name in ALWAYS_EXPORTED if export), force)


def write_report(
    systems: Systems, out: Path, export: Path | None = None, force: bool = False
) -> None:
    """Write the report of some runs as one page.

    With `export`, also write each figure there as PDF, and each table as LaTeX.
    """
    check_report(out, export, force)
    runs, names = systems.runs, names_of(systems.runs)
    answers = [
        [a for seed in run.config.seeds[:SEEDS_ANALYSED] for a in read_answers(run, seed)]
        for run in runs
    ]
    with matplotlib.rc_context(figures.STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph")  # a script that the font lacks shows as boxes
        sections = [*_sweeps(systems), *_sections(names, systems, answers)]
        files = {out: _render(names, runs, sections, answers)}
        if export:
            items = (item for section in sections for item in section.items)
            files |= {export / name: content for name, content in map(_exported, items)}
    check_replaceable(files, force)
    for path, content in files.items():
        write_stamped(path, content)


def _render(
    names: list[str], runs: Sequence[Run], sections: list[Section], answers: list[list[Answer]]
) -> bytes:
    words, label = sample(runs, answers)
    data = ", ".join(dict.fromkeys(run.manifest["data"]["name"] for run in runs))
    return render(
        "report",
        f"Cognate prediction: {data}",
        {"systems": names, "words": words},
        languages=runs[0].corpus.languages,
        sections=sections,
        label=label,
        example=f"{words[0][1]} wrong" if words else "wrong",
    )


def _exported(item: Table | Plot) -> tuple[str, bytes]:
    """Return the name and the content of a table's or a figure's own file."""
    if isinstance(item, Table):
        return f"{item.name}.tex", item.latex().encode()
    item.figure.savefig(buffer := io.BytesIO(), format="pdf")
    return f"{item.name}.pdf", buffer.getvalue()


def _sweeps(systems: Systems) -> list[Section]:
    items: list[Table | Plot] = []
    for number, (path, points) in enumerate(systems.sweeps.items(), 1):
        caption = f"The points of {path.name}, by their mean score on dev words."
        items.append(Table(f"sweep-{number}", caption, ranking.table(points, path)))
        items.append(figures.sweep_settings(points, f"sweep-{number}"))
        if "train_share" in points[0].settings:
            items.append(figures.learning_curve(points, f"learning-curve-{number}"))
    notes = [*map(ranking.verdict, systems.sweeps.values()), ranking.LEGEND, *systems.notes]
    return [Section("Sweep", notes, items)] if items else []


def _sections(names: list[str], systems: Systems, answers: list[list[Answer]]) -> list[Section]:
    runs, metric = systems.runs, systems.metric
    setups = [f"{n} is {explanations.SETUPS[run.config.setup]}." for n, run in zip(names, runs)]
    scores = Section(
        "Scores",
        [*setups, explanations.SCORES],
        [tables.overview(names, runs), figures.heatmaps(names, runs, metric)],
    )
    if usual_metric(runs[0].corpus) == "edit_distance":
        scores.notes.append(
            "Most words have under four phones, too few for BLEU. Go by edit distance and accuracy."
        )
    curves = figures.learning_curves(names, runs, metric)
    counted = f"Up to {SEEDS_ANALYSED} seeds count."
    errors = Section("Errors", [*explanations.ERRORS, counted], [])
    attention = Section("Attention", [], [])
    probes = {
        probe: Section(f"Probe: {probe}", [explanations.PROBES[probe]], []) for probe in PROBES
    }
    for number, (name, run, of_run) in enumerate(zip(names, runs, answers), 1):
        by, analysed = f"{number}-{run.config.setup}", mistakes.analyse(of_run)
        errors.items.extend(
            [*tables.error_shares(name, analysed, by, True), tables.confusions(name, analysed, by)]
        )
        if drawn := pictures(run, _examples(of_run)):
            attention.items.append(figures.attention(drawn, name, by))
        for probe, result in stored_results(run).items():
            result.caption = f"{name}: {result.caption}"
            probes[probe].items.append(tables.probe_table(f"{probe}-{by}", result, True))
            if result.points:
                probes[probe].items.append(figures.phone_space(result.points, name, by))
    probed = [section for section in probes.values() if section.items]
    probed = probed or [
        Section("Probes", ["No probe has been run yet. `jaxcog probe` adds them here."], [])
    ]
    learning = Section("Learning curves", [], [curves] if curves else [])
    summary, versus = _comparisons(runs, metric)
    sections = summary, scores, versus, learning, errors, *probed, attention
    return [section for section in sections if section.items or section.notes]


def _comparisons(runs: Sequence[Run], metric: str) -> tuple[Section, Section]:
    summary, versus = Section("Summary", [], []), Section("Which system wins", [], [])
    try:
        found = compare(runs, metric)
    except JaxcogError as error:
        return summary, versus._replace(notes=[str(error)])
    summary.notes.extend([explanations.verdict(found), *found.cautions, explanations.COMPARISON])
    summary.items.extend(tables.intervals(found, other) for other in found.ranking[1:])
    kinds = tables.win_rates, tables.significance, tables.by_direction
    versus.items.extend(kind(found) for kind in kinds)
    return summary, versus


def _examples(answers: Sequence[Answer]) -> list[Answer]:
    """Return four words of the first seed, drawn at random, right or wrong."""
    short = [
        a
        for a in answers
        if (a.seed, a.fold) == (answers[0].seed, 0) and max(len(a.input), len(a.prediction)) <= 12
    ]
    return [short[index] for index in rng_for("attention").permutation(len(short))[:4]]
