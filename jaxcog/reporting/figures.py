"""Draw the report's figures. Viridis and Okabe and Ito's colours suit colour-blind readers."""

import base64
import io
from collections import defaultdict
from collections.abc import Sequence
from itertools import cycle, product
from statistics import fmean, median
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from jaxcog.analysis.attention import Picture
from jaxcog.data.corpus import Direction
from jaxcog.jobs.ranking import Point
from jaxcog.metrics.summary import METRICS, seed_means
from jaxcog.predicting.run import Run
from jaxcog.reporting.labels import place_labels

COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000")
MARKERS = "os^Dv<>PX*h"
# DejaVu Sans comes with matplotlib and has the IPA. A $ in a name is no formula.
STYLE = {"font.family": "DejaVu Sans", "font.size": 9, "text.parse_math": False, "pdf.fonttype": 42}
LABELLED_LANGUAGES = 12
PROJECTIONS = {"pca": ("PCA", "principal component"), "tsne": ("t-SNE", "t-SNE dimension")}


class Plot(NamedTuple):
    name: str  # of its file
    caption: str
    figure: Figure

    @property
    def least_width(self) -> int:
        """This is the width in pixels below which the text gets too small. A page then scrolls."""
        return round(self.figure.get_figwidth() * 80)

    def svg(self) -> str:
        self.figure.savefig(buffer := io.BytesIO(), format="svg")
        return base64.b64encode(buffer.getvalue()).decode()


def _panels(
    count: int, across: int, width: float, height: float, **options: Any
) -> tuple[Figure, list[Any]]:
    columns, rows = min(count, across), -(-count // across)
    figure = Figure(figsize=(width * columns + 0.8, height * rows), layout="constrained")
    axes = [figure.add_subplot(rows, columns, index + 1, **options) for index in range(count)]
    return figure, axes


def heatmaps(names: Sequence[str], runs: Sequence[Run], metric: str) -> Plot:
    widest = max(len(run.corpus.languages) for run in runs)
    side = max(3.9, widest * 0.17)
    figure, axes = _panels(len(runs), 3 if widest <= LABELLED_LANGUAGES else 1, side, side)
    is_percent = METRICS[metric].sign > 0
    top, colours = (100, "viridis") if is_percent else (3, "viridis_r")
    for axis, name, run in zip(axes, names, runs):
        languages, cells = run.corpus.languages, defaultdict(list)
        for row in run.scores:
            if row.split == "test":
                cells[row.source, row.target].append(getattr(row, metric))
        grid = np.array([[fmean(cells[s, t] or [np.nan]) for t in languages] for s in languages])
        image = axis.imshow(grid, cmap=colours, vmin=0, vmax=top)
        axis.set(title=name, xlabel="target", ylabel="source")
        axis.set_xticks(
            range(len(languages)), languages, rotation=90 if max(map(len, languages)) > 4 else 0
        )
        axis.set_yticks(range(len(languages)), languages)
        for i, j in np.argwhere(np.isfinite(grid)) if len(languages) <= LABELLED_LANGUAGES else ():
            pairs = len(run.corpus.pairs(Direction(languages[i], languages[j])))
            mark = "⁺" if pairs > 1000 else "⁻" if pairs < 300 else ""
            text = f"{grid[i, j]:.{METRICS[metric].digits - 1}f}{mark}"
            is_light = (grid[i, j] > top / 2) == is_percent
            axis.text(
                j, i, text, ha="center", va="center", size=8, color="black" if is_light else "white"
            )
    shrink = 0.6 if len(axes) <= 3 else 0.3
    figure.colorbar(image, ax=axes, label=METRICS[metric].label, shrink=shrink)
    return Plot(
        "heatmaps",
        f"Test {METRICS[metric].label}, the mean over seeds. ⁺ marks over 1,000 pairs, and ⁻ under "
        "300. On the diagonal, a language's words are copied into that same language. That is "
        "easy, so no mean counts it. A blank cell has no score.",
        figure,
    )


def learning_curves(names: Sequence[str], runs: Sequence[Run], metric: str) -> Plot | None:
    figure, axes = _panels(2, 2, 4.6, 3.2)
    if not all(hasattr(row, f"dev_{metric}") for run in runs for row in run.history[:1]):
        metric = "edit_distance"  # accuracy is recorded only where it picks the epoch
    for index, (name, run) in enumerate(zip(names, runs)):
        models = defaultdict(list)
        for row in run.history:
            if len(set(row.model.split(">"))) > 1:  # not a language's own words alone
                key = row.seed, getattr(row, "fold", 0), row.member, row.model
                models[key].append((row.loss, getattr(row, f"dev_{metric}")))
        if models:
            longest = max(map(len, models.values()))
            padded = [curve + curve[-1:] * (longest - len(curve)) for curve in models.values()]
            curves = np.ma.masked_invalid(padded).mean(0)
            for axis, curve in zip(axes, curves.T):
                if not curve.count():  # the run has no dev words
                    continue
                style = {
                    "color": COLOURS[index % len(COLOURS)],
                    "marker": MARKERS[index % len(MARKERS)],
                }
                axis.plot(
                    range(1, longest + 1), curve, label=name, markersize=4, markevery=0.1, **style
                )
    if not axes[0].lines:
        return None
    labels = "training loss per phone", f"dev {METRICS[metric].label} (greedy)"
    for axis, label in zip(axes, labels):
        axis.set(xlabel="epoch (log scale)", ylabel=label, xscale="log")
        axis.xaxis.set_major_formatter("{x:g}")
        axis.xaxis.set_minor_formatter(
            lambda x, _: f"{x:g}" if f"{x:g}"[0] in "2345" and x >= 1 else ""
        )
    axes[0].legend(frameon=False)
    axes[1].set_visible(bool(axes[1].lines))
    return Plot(
        "learning-curves",
        "Means over seeds, folds and models. A model that has stopped keeps its last value. The "
        "epochs are on a log scale, where equal steps are equal factors, so that short and long "
        "runs both show.",
        figure,
    )


def _suits_log_scale(values: Sequence[float]) -> bool:
    """Tell whether some values span a factor of ten, and crowd at the low end."""
    least, most = min(values), max(values)
    return 0 < 10 * least <= most and median(set(values)) < least + (most - least) / 3


def sweep_settings(points: Sequence[Point], name: str) -> Plot:
    """Plot the dev score against each setting that a sweep varies."""
    keys, label = list(points[0].settings), METRICS[points[0].metric].label
    figure, axes = _panels(len(keys), 3, 3.6, 3.2)
    kinds = {
        "best": points[:1],
        "cannot be told from it": [point for point in points[1:] if point.is_like_best],
        "others": [p for p in points[1:] if not (p.is_like_best or p.is_dropped)],
        "dropped after a trial": [point for point in points if point.is_dropped],
    }
    for axis, key in zip(axes, keys):
        values = [point.settings[key] for point in points]
        is_number = all(type(value) in (int, float) for value in values)
        is_wide = is_number and _suits_log_scale(values)
        names = [] if is_number else sorted(set(map(str, values)))
        for (kind, own), colour, marker in zip(kinds.items(), COLOURS, "*osx"):
            if own:
                xs = [
                    p.settings[key] if is_number else names.index(str(p.settings[key])) for p in own
                ]
                scores = [p.dev for p in own]
                bars = [p.dev - p.low for p in own], [p.high - p.dev for p in own]
                style = {"color": colour, "markersize": 11 if kind == "best" else 5, "lw": 0.8}
                axis.errorbar(xs, scores, bars, fmt=marker, label=kind, **style)
        axis.set(xlabel=key + " (log scale)" * is_wide, ylabel=f"dev {label}")
        axis.set_xscale("log" if is_wide else "linear")
        if names:
            axis.set_xticks(
                range(len(names)), names, rotation=30 if len("".join(names)) > 30 else 0
            )
        elif len(ticks := sorted(set(values))) <= 5:
            axis.set_xticks(ticks, map(str, ticks))
        elif is_wide:
            axis.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
            axis.xaxis.set_major_formatter("{x:g}")
        axis.xaxis.set_minor_formatter("")
    figure.legend(
        *axes[0].get_legend_handles_labels(), loc="outside upper left", ncols=2, frameon=False
    )
    caption = f"Dev {label} against each setting. A bar is that point's interval in the table."
    return Plot(name, caption, figure)


def learning_curve(points: Sequence[Point], name: str) -> Plot:
    """Plot the test score against `train_share`, with a line for each choice of the rest."""
    figure, (axis,) = _panels(1, 1, 5.5, 3.6)
    metric, curves = points[0].metric, defaultdict[str, dict[float, list[float]]](dict)
    for point in (point for point in points if not point.is_dropped):
        others = " ".join(f"{k}={v}" for k, v in point.settings.items() if k != "train_share")
        if scores := list(seed_means(Run(point).scores, "test", metric).values()):
            curves[others][point.settings["train_share"]] = scores
    for (label, curve), colour in zip(curves.items(), cycle(COLOURS)):
        shares = sorted(curve)
        axis.plot(shares, [np.mean(curve[s]) for s in shares], "o-", color=colour, label=label)
        low, high = ([end(curve[share]) for share in shares] for end in (min, max))
        axis.fill_between(shares, low, high, color=colour, alpha=0.15, lw=0)
    ticks = sorted({point.settings["train_share"] for point in points})
    axis.set(xscale="log", xlabel="share of the training sets", ylabel=METRICS[metric].label)
    axis.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    axis.xaxis.set_minor_formatter("")
    if len(curves) > 1:
        axis.legend(frameon=False)
    caption = (
        "The learning curve, on the same test words. A band runs from the worst seed to the best."
    )
    return Plot(name, caption, figure)


def phone_space(points: Sequence[dict[str, Any]], name: str, by: str) -> Plot:
    colourings = [key for key in points[0] if key not in PROJECTIONS and key != "phone"]
    figure, axes = _panels(2 * len(colourings), 2, 5.8, 5)
    labelled = []
    for axis, (colouring, projection) in zip(axes, product(colourings, PROJECTIONS)):
        title, unit = PROJECTIONS[projection]
        axis.set(title=f"{colouring}: {title}", xlabel=f"{unit} 1", ylabel=f"{unit} 2")
        axis.margins(0.1)
        known = [point for point in points if point[colouring] is not None]
        for index, label in enumerate(sorted({point[colouring] for point in known})):
            places = [point[projection][:2] for point in known if point[colouring] == label]
            colour, marker = COLOURS[index % len(COLOURS)], MARKERS[index % len(MARKERS)]
            axis.scatter(*zip(*places), 14, colour, marker=marker, label=label, alpha=0.7)
        if known and projection == "tsne":
            columns = 1 + len(axis.collections) // 22
            axis.legend(frameon=False, loc="center left", bbox_to_anchor=(1, 0.5), ncols=columns)
        of_phone = defaultdict(list)
        for point in known:
            of_phone[point["phone"]].append(point[projection][:2])
        # One label for each phone, at its middle language: all of them would hide the points.
        middles = {phone: sorted(spots)[len(spots) // 2] for phone, spots in of_phone.items()}
        labelled.append(middles)
    figure.get_layout_engine().execute(figure)  # type: ignore[union-attr]
    figure.set_layout_engine("none")
    for axis, labels in zip(axes, labelled):
        place_labels(axis, labels)
    return Plot(
        f"phone-space-{by}",
        f"{name}: each language's phones as its encoder sees them, for the first seed. A phone is "
        "named once, at one of its languages.",
        figure,
    )


def attention(pictures: Sequence[Picture], name: str, by: str) -> Plot:
    figure, axes = _panels(len(pictures), 2, 4.2, 3.6)
    for axis, (answer, weights) in zip(axes, pictures):
        image = axis.imshow(weights, cmap="Blues", vmin=0, vmax=1)
        axis.set_xticks(range(weights.shape[1]), [*answer.input, "#"])
        axis.set_yticks(range(weights.shape[0]), [*answer.prediction, "#"])
        source, target = answer.direction
        axis.set(xlabel=f"input ({source})", ylabel=f"prediction ({target})")
        golds = " / ".join(map(" ".join, answer.golds[:2]))
        axis.set_title(f"predicted: {' '.join(answer.prediction)}\nright: {golds}", size=9)
    figure.colorbar(image, ax=axes, label="share of attention", shrink=0.6)
    return Plot(
        f"attention-{by}",
        f"{name}: attention from each predicted phone to the input. # is the word's end.",
        figure,
    )
