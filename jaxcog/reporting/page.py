"""This module holds the report: one HTML file that needs nothing else."""

import base64
import io
import logging
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import jinja2
import matplotlib
from fontTools import subset

from jaxcog.analysis import mistakes
from jaxcog.analysis.answers import Answer, names_of, read_answers
from jaxcog.analysis.attention import pictures
from jaxcog.analysis.comparison import compare
from jaxcog.analysis.probes.results import PROBES, stored_results
from jaxcog.data.selection import selecting_metric
from jaxcog.data.splits import rng_for
from jaxcog.exceptions import JaxcogError
from jaxcog.files import check_output
from jaxcog.reporting import figures, tables
from jaxcog.reporting.figures import Plot
from jaxcog.reporting.ownership import check_replaceable, write_stamped
from jaxcog.reporting.tables import Table
from jaxcog.runs.run import Run

SEEDS_ANALYSED = 5  # for errors and the sample of predictions
SAMPLE_CHARACTERS = 2_000_000
ALWAYS_EXPORTED = ("scores.tex", "heatmaps.pdf")


class Section(NamedTuple):
    title: str
    notes: list[str]
    items: list[Table | Plot]


def check_report(out: Path, export: Path | None, force: bool) -> None:
    """Raise if a report could not be written, or would replace a file of the user's."""
    if out.suffix.lower() not in (".html", ".htm"):
        raise JaxcogError(f"{out}: the report is a web page, so end its name with .html.")
    if export:
        check_output(export, force=True, is_folder=True)
    check_replaceable([out, *(export / name for name in ALWAYS_EXPORTED if export)], force)


def write_report(
    runs: Sequence[Run], out: Path, export: Path | None = None, force: bool = False
) -> None:
    """Write the report of some runs as one page.

    With `export`, also write each figure there as PDF, and each table as LaTeX.
    """
    check_report(out, export, force)
    names = names_of(runs)
    answers = [
        [a for seed in run.config.seeds[:SEEDS_ANALYSED] for a in read_answers(run, seed)]
        for run in runs
    ]
    with matplotlib.rc_context(figures.STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph")  # a script that the font lacks shows as boxes
        sections = _sections(names, runs, answers)
        files = {out: _render(runs, sections, *_sample(names, runs, answers)).encode()}
        if export:
            items = (item for section in sections for item in section.items)
            files |= {export / name: content for name, content in map(_exported, items)}
    check_replaceable(files, force)
    for path, content in files.items():
        write_stamped(path, content)


def _exported(item: Table | Plot) -> tuple[str, bytes]:
    """Return the name and the content of a table's or a figure's own file."""
    if isinstance(item, Table):
        return f"{item.name}.tex", item.latex().encode()
    item.figure.savefig(buffer := io.BytesIO(), format="pdf")
    return f"{item.name}.pdf", buffer.getvalue()


def _sections(names: list[str], runs: Sequence[Run], answers: list[list[Answer]]) -> list[Section]:
    metric = selecting_metric(runs[0].corpus, runs[0].config.replace(select="auto"))
    scores = Section(
        "Scores", [], [tables.overview(names, runs), figures.heatmaps(names, runs, metric)]
    )
    if metric != "bleu":
        scores.notes.append(
            "Most words have under four phones, too few for BLEU. Go by edit distance and accuracy."
        )
    try:
        found = compare(runs)
        items: list[Table | Plot] = [
            tables.win_rates(found),
            tables.significance(found),
            tables.by_direction(found),
        ]
        versus = Section(
            "Which system wins", ["The baseline “copy” answers with the source word."], items
        )
    except JaxcogError as error:
        versus = Section("Which system wins", [str(error)], [])
    curves = figures.learning_curves(names, runs, metric)
    rule = (
        "Predictions are aligned with the gold forms. A phone is close if it differs from the "
        "right one in one "
        "phonological feature at most. Correspondences seen in one word only are left out. Up to "
        f"{SEEDS_ANALYSED} seeds count."
    )
    errors, attention = Section("Errors", [rule], []), Section("Attention", [], [])
    probes = {probe: Section(f"Probe: {probe}", [], []) for probe in PROBES}
    for number, (name, run, of_run) in enumerate(zip(names, runs, answers), 1):
        by, analysed = f"{number}-{run.config.setup}", mistakes.analyse(of_run)
        errors.items.extend(
            [tables.error_shares(name, analysed, by), tables.confusions(name, analysed, by)]
        )
        if drawn := pictures(run, _examples(of_run)):
            attention.items.append(figures.attention(drawn, name, by))
        for probe, result in stored_results(run).items():
            result.caption = f"{name}: {result.caption}"
            probes[probe].items.append(tables.probe_table(f"{probe}-{by}", result))
            if result.points:
                probes[probe].items.append(figures.phone_space(result.points, name, by))
    probed = [section for section in probes.values() if section.items]
    probed = probed or [
        Section("Probes", ["No probe has been run yet. `jaxcog probe` adds them here."], [])
    ]
    learning = Section("Learning curves", [], [curves] if curves else [])
    return [s for s in (scores, versus, learning, errors, *probed, attention) if s.items or s.notes]


def _examples(answers: Sequence[Answer]) -> list[Answer]:
    """Return four words of the first seed, drawn at random, right or wrong."""
    short = [
        a
        for a in answers
        if (a.seed, a.fold) == (answers[0].seed, 0) and max(len(a.input), len(a.prediction)) <= 12
    ]
    return [short[index] for index in rng_for("attention").permutation(len(short))[:4]]


def _sample(
    names: list[str], runs: Sequence[Run], answers: list[list[Answer]]
) -> tuple[list[list[str]], str]:
    """Return the predictions to show, and a label that says which they are."""
    rows = [
        [
            name,
            str(a.seed),
            str(a.direction),
            " ".join(a.input),
            " / ".join(map(" ".join, a.golds)),
            " ".join(a.prediction),
            "right" if a.prediction in a.golds else "wrong",
        ]
        for name, of_run in zip(names, answers)
        for a in of_run
    ]
    total = sum(
        s.n for run in runs for s in run.scores if s.split == "test" and s.source != s.target
    )
    share = SAMPLE_CHARACTERS / max(sum(len(cell) + 3 for row in rows for cell in row), 1)
    # By word, so that a word that is shown is shown for every system.
    rows = sorted(
        (row for row in rows if share >= 1 or rng_for(*row[1:4]).random() < share),
        key=lambda row: row[2:4],
    )
    if len(rows) == total:
        return rows, f"All {total:,} best predictions for test words."
    return (
        rows,
        f"A random sample of {len(rows):,} of the {total:,} best predictions for test words. Each "
        "run's predictions.tsv has them all.",
    )


def _render(
    runs: Sequence[Run], sections: list[Section], predictions: list[list[str]], label: str
) -> str:
    def svg(plot: Plot) -> str:
        buffer = io.BytesIO()
        plot.figure.savefig(buffer, format="svg")
        return base64.b64encode(buffer.getvalue()).decode()

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("jaxcog.reporting", "."), autoescape=True, trim_blocks=True
    )
    environment.filters["svg"] = svg
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    data = dict.fromkeys(run.manifest["data"]["name"] for run in runs)
    cells = [item.rows for section in sections for item in section.items if isinstance(item, Table)]
    used = {
        character
        for rows in (*cells, predictions)
        for row in rows
        for cell in row
        for character in cell
    }
    return environment.get_template("page.html").render(
        data=", ".join(data),
        languages=runs[0].corpus.languages,
        sections=sections,
        predictions=predictions,
        label=label,
        font=_font("".join(used)),
    )


def _font(text: str) -> str:
    """Return the glyphs that the page uses, so that IPA looks right whatever fonts a reader has."""
    logging.getLogger("fontTools").setLevel(logging.ERROR)
    options = subset.Options(flavor="woff", name_IDs=["*"])  # the names hold the font's licence
    font = subset.load_font(
        Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf"), options
    )
    subsetter = subset.Subsetter(options)
    subsetter.populate(text=text, unicodes=range(32, 127))
    subsetter.subset(font)
    buffer = io.BytesIO()
    subset.save_font(font, buffer, options)
    return base64.b64encode(buffer.getvalue()).decode()
