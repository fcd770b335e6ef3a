"""These are the report's figures. Viridis and Okabe and Ito's colours suit colour-blind readers."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from jaxcog.analysis.attention import Picture
from jaxcog.data.corpus import Direction
from jaxcog.reporting.tables import METRIC_NAMES
from jaxcog.runs.run import Run

COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000")
MARKERS = "os^Dv<>PX*h"
# DejaVu Sans comes with matplotlib and has the IPA. A $ in a name is no formula.
STYLE = {"font.family": "DejaVu Sans", "font.size": 9, "text.parse_math": False, "pdf.fonttype": 42}
LABELLED_LANGUAGES = 12


class Plot(NamedTuple):
    name: str  # of its file
    caption: str
    figure: Figure


def _panels(
    count: int, across: int, width: float, height: float, **options: Any
) -> tuple[Figure, list[Any]]:
    columns, rows = min(count, across), -(-count // across)
    figure = Figure(figsize=(width * columns + 0.8, height * rows), layout="constrained")
    return figure, [
        figure.add_subplot(rows, columns, index + 1, **options) for index in range(count)
    ]


def heatmaps(names: Sequence[str], runs: Sequence[Run], metric: str) -> Plot:
    widest = max(len(run.corpus.languages) for run in runs)
    side = max(3.9, widest * 0.17)
    figure, axes = _panels(len(runs), 3 if widest <= LABELLED_LANGUAGES else 1, side, side)
    top, colours = (100, "viridis") if metric == "bleu" else (3, "viridis_r")
    for axis, name, run in zip(axes, names, runs):
        languages, cells = run.corpus.languages, defaultdict(list)
        for row in run.scores:
            if row.split == "test":
                cells[row.source, row.target].append(getattr(row, metric))
        grid = np.array([[fmean(cells[s, t] or [np.nan]) for t in languages] for s in languages])
        image = axis.imshow(grid, cmap=colours, vmin=0, vmax=top)
        axis.set(title=name, xlabel="target", ylabel="source")
        axis.set_xticks(
            range(len(languages)), languages, rotation=90 * (max(map(len, languages)) > 4)
        )
        axis.set_yticks(range(len(languages)), languages)
        for i, j in np.argwhere(np.isfinite(grid)) if len(languages) <= LABELLED_LANGUAGES else ():
            pairs = len(run.corpus.pairs(Direction(languages[i], languages[j])))
            text = (
                f"{grid[i, j]:.{0 if metric == 'bleu' else 1}f}"
                + "⁺" * (pairs > 1000)
                + "⁻" * (pairs < 300)
            )
            is_light = (grid[i, j] > top / 2) == (metric == "bleu")
            axis.text(
                j, i, text, ha="center", va="center", size=8, color="black" if is_light else "white"
            )
    figure.colorbar(
        image, ax=axes, label=METRIC_NAMES[metric], shrink=0.6 if len(axes) <= 3 else 0.3
    )
    return Plot(
        "heatmaps",
        f"Test {METRIC_NAMES[metric]}, the mean over seeds. ⁺ marks over 1,000 pairs, and ⁻ under "
        "300.",
        figure,
    )


def learning_curves(names: Sequence[str], runs: Sequence[Run], metric: str) -> Plot | None:
    figure, axes = _panels(2, 2, 4.6, 3.2)
    for index, (name, run) in enumerate(zip(names, runs)):
        models = defaultdict(list)
        for row in run.history:
            if len(set(row.model.split(">"))) > 1:  # not a language's own words alone
                key = row.seed, getattr(row, "fold", 0), row.member, row.model
                models[key].append((row.loss, getattr(row, f"dev_{metric}")))
        if models:
            longest = max(map(len, models.values()))
            curves = np.ma.masked_invalid(
                [curve + curve[-1:] * (longest - len(curve)) for curve in models.values()]
            ).mean(0)
            for axis, curve in zip(axes, curves.T):
                style = {
                    "color": COLOURS[index % len(COLOURS)],
                    "marker": MARKERS[index % len(MARKERS)],
                }
                axis.plot(
                    range(1, longest + 1), curve, label=name, markersize=4, markevery=0.1, **style
                )
    if not axes[0].lines:
        return None
    for axis, label in zip(
        axes, ("training loss per phone", f"dev {METRIC_NAMES[metric]} (greedy)")
    ):
        axis.set(xlabel="epoch", ylabel=label, xscale="log")
        axis.xaxis.set_major_formatter("{x:g}")
        axis.xaxis.set_minor_formatter(
            lambda x, _: f"{x:g}" if f"{x:g}"[0] in "2345" and x >= 1 else ""
        )
    axes[0].legend(frameon=False)
    return Plot(
        "learning-curves",
        "Means over seeds, folds and models. A model that has stopped keeps its last value.",
        figure,
    )


def phone_space(points: Sequence[dict[str, Any]], name: str, by: str) -> Plot:
    colourings = [key for key in points[0] if key not in ("phone", "pca", "tsne")]
    figure = Figure(figsize=(11, 4.2 * len(colourings)), layout="constrained")
    for row, colouring in enumerate(colourings):
        solid = figure.add_subplot(
            len(colourings), 2, 2 * row + 1, projection="3d", title=f"{colouring}: PCA"
        )
        flat = figure.add_subplot(
            len(colourings), 2, 2 * row + 2, title=f"{colouring}: t-SNE", xticks=[], yticks=[]
        )
        solid.set(xticklabels=[], yticklabels=[], zticklabels=[])
        labels = sorted({point[colouring] for point in points} - {None})
        for index, label in enumerate(labels):
            group = [point for point in points if point[colouring] == label]
            style: dict[str, Any] = {
                "color": COLOURS[index % len(COLOURS)],
                "marker": MARKERS[index % len(MARKERS)],
                "s": 16,
            }
            solid.scatter(*zip(*(point["pca"] for point in group)), **style)
            flat.scatter(*zip(*(point["tsne"] for point in group)), label=label, **style)
        # One label for each phone, at its middle language: all of them would hide the points.
        for phone in {point["phone"] for point in points if point[colouring] is not None}:
            places = sorted(point["tsne"] for point in points if point["phone"] == phone)
            flat.annotate(phone, places[len(places) // 2], (3, 3), textcoords="offset points")
        if labels:
            flat.legend(
                frameon=False,
                loc="center left",
                bbox_to_anchor=(1, 0.5),
                ncols=1 + len(labels) // 22,
            )
    return Plot(
        f"phone-space-{by}",
        f"{name}: each language's phones as its encoder sees them, for the first seed.",
        figure,
    )


def attention(pictures: Sequence[Picture], name: str, by: str) -> Plot:
    figure, axes = _panels(len(pictures), 4, 2.6, 2.9)
    for axis, (answer, weights) in zip(axes, pictures):
        axis.imshow(weights, cmap="Blues", vmin=0, vmax=1)
        axis.set_xticks(range(weights.shape[1]), [*answer.input, "#"])
        axis.set_yticks(range(weights.shape[0]), [*answer.prediction, "#"])
        axis.set(xlabel=answer.direction.source, ylabel=answer.direction.target)
    return Plot(
        f"attention-{by}",
        f"{name}: attention from each predicted phone to the input. # is the word's end.",
        figure,
    )
