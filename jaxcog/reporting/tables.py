"""Turn results into tables of text, for a terminal, the page or LaTeX."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from jaxcog.analysis.rows import Comparison, Difference, Mistakes, Probed
from jaxcog.data.corpus import Direction
from jaxcog.metrics.summary import LEVEL, METRICS, mean_and_sd, mean_score, seed_means
from jaxcog.predicting.run import Run
from jaxcog.results import Score

_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "∅": r"\ensuremath{\emptyset}",
}
_TABLE = r"""\begin{table}
\centering
\caption{%s}
\begin{tabular}{%s}
\toprule
%s
\midrule
%s\bottomrule
\end{tabular}
\end{table}
"""
_LONG_TABLE = r"""\begin{longtable}{%s}
\caption{%s}\\
\toprule
%s
\midrule
\endhead
%s\bottomrule
\end{longtable}
"""


class Table(NamedTuple):
    name: str  # of its file
    caption: str
    rows: list[list[str]]  # the header first
    italic: Sequence[int] = ()  # the columns of sounds and forms

    def latex(self, is_long: bool = False) -> str:
        """Return the table as LaTeX.

        It needs booktabs, and for IPA a Unicode engine such as XeLaTeX. One that `is_long`
        holds text, runs over pages, and needs longtable.
        """

        def escaped(text: str) -> str:
            return re.sub(
                r"[\\~^<>∅&%$#_{}]", lambda match: _LATEX.get(match[0], "\\" + match[0]), text
            )

        def cell(text: str, is_italic: bool) -> str:
            """A form's context, count and gloss stay upright."""
            form = re.split(r" / | \([\d/]+\)$| ‘", text)[0] * is_italic
            return (form and rf"\textit{{{escaped(form)}}}") + escaped(text[len(form) :])

        cells = (
            [cell(text, line > 0 and column in self.italic) for column, text in enumerate(row)]
            for line, row in enumerate(self.rows)
        )
        # The braces keep a row that starts with [ or * from being read as part of the \\ before it.
        header, *body = ("{}" + " & ".join(row) + r" \\" for row in cells)
        caption, rows, width = (
            escaped(self.caption),
            "".join(f"{r}\n" for r in body),
            len(self.rows[0]),
        )
        if is_long:
            return _LONG_TABLE % ("l" * width, caption, header, rows)
        return _TABLE % (caption, "l" + "r" * (width - 1), header, rows)


def overview(names: Sequence[str], runs: Sequence[Run]) -> Table:
    labels = "BLEU", "n-best BLEU", "accuracy", "n-best accuracy", "edit distance"
    rows = [["system", "split", "seeds", *labels, "test words"]]
    for name, run in zip(names, runs):
        split = "given" if run.corpus.has_split else run.config.split
        split += f", {run.config.folds} folds" if run.config.folds else ""
        seeds = len(seed_means(run.scores, "test", "bleu"))
        cells = [mean_score(run.scores, "test", metric) for metric in Score._fields[-len(labels) :]]
        words = sum(s.n for s in run.scores if s.split == "test" and s.source != s.target)
        rows.append([name, split, str(seeds), *cells, f"{words:,}"])
    sizes = dict.fromkeys(str(min(run.config.n_best, run.config.beam)) for run in runs)
    caption = (
        "Test scores: the mean over directions between two languages, ± sd over seeds. The words "
        f"are those of all seeds and directions. The n of n-best is {' or '.join(sizes)}."
    )
    cautions = (f"{name}: {text}" for name, run in zip(names, runs) for text in run.cautions())
    return Table("scores", " ".join([caption, *cautions]), rows)


def win_rates(found: Comparison) -> Table:
    rows = [["", f"mean {METRICS[found.metric].label}", *found.systems]]
    for index, (name, rates) in enumerate(zip(found.systems, found.win_rates)):
        cells = ["" if other == index else f"{rate:.0f}" for other, rate in enumerate(rates)]
        rows.append([name, f"{found.scores[index].mean():.2f}", *cells])
    size = f"{len(found.directions)} directions and {len(found.seeds)} seeds"
    size += ", each with the test words of all its folds" if found.has_folds else ""
    caption = (
        "Win rates: the % of directions where the row scores better than the column, by any "
        f"margin, over {size}."
    )
    return Table("win-rates", caption, rows)


def interval(row: Difference) -> str:
    return f"{row.low:+.2f} to {row.high:+.2f}"


def p_value(p: float, before_number: str = "", before_bound: str = "") -> str:
    return f"{before_bound}< 0.001" if p < 0.001 else f"{before_number}{p:.3f}"


def _difference(row: Difference) -> list[str]:
    return [f"{row.difference:+.2f}", interval(row), p_value(row.p)]


def intervals(found: Comparison, other: str) -> Table:
    """Return the best system's lead over another, in each direction."""
    best = found.ranking[0]
    scores = [found.scores[found.systems.index(name)].tolist() for name in (best, other)]
    rows = [
        [row.direction, f"{a:.2f}", f"{b:.2f}", *_difference(row)]
        for row, a, b in zip(found.between(best, other), *scores)
    ]
    caption = (
        f"{best} against {other}: test {METRICS[found.metric].label} in each direction. The "
        "p-values are corrected for the number of directions, and the intervals are not."
    )
    header = ["direction", best, other, "difference", "95% interval", "p"]
    return Table(f"intervals-{found.ranking.index(other)}", caption, [header, *rows])


def significance(found: Comparison) -> Table:
    sign = METRICS[found.metric].sign
    clear = Counter(
        (d.a, d.b, sign * d.difference > 0) for d in found if d.direction != "mean" and d.p <= LEVEL
    )
    header = ["a", "b", "a − b", "95% interval", "p", "p with seeds"]
    rows = [[*header, "a clearly ahead", "b clearly ahead"]] + [
        [
            *(d.a, d.b, *_difference(d)),
            "" if d.p_with_seeds is None else p_value(d.p_with_seeds),
            *(str(clear[d.a, d.b, is_ahead]) for is_ahead in (True, False)),
        ]
        for d in found
        if d.direction == "mean"
    ]
    caption = (
        f"Mean differences in {METRICS[found.metric].label}, tested over cognate sets, and then "
        "over both sets and seeds. "
        f"The last two columns count directions with p ≤ {LEVEL} after Holm's correction."
    )
    return Table("significance", caption, rows)


def by_direction(found: Comparison) -> Table:
    first, *others = found.systems
    gaps = {
        (d.b, d.direction): f"{-d.difference:+.2f}{'*' if d.p <= LEVEL else ' '}"
        for d in found
        if d.a == first
    }
    rows = [["direction", first, *others]] + [
        [str(direction), f"{score:.2f}", *(gaps[name, str(direction)] for name in others)]
        for direction, score in zip(found.directions, found.scores[0])
    ]
    caption = f"{first}'s {METRICS[found.metric].label}, and the others' difference from it."
    caption += f" *: p ≤ {LEVEL}, corrected."
    return Table("directions", caption, rows)


def error_shares(name: str, found: Mistakes, by: str, with_counts: bool = False) -> list[Table]:
    """Return the shares among all aligned phones, and then among those that the paper counts."""
    unit = "%, and counts" if with_counts else "%"
    every = f"{name}: all aligned phones ({unit}), and the swaps among 2-grams with two wrong."
    every += " The 2-grams with a gap are counted apart, as a share of all."
    filtered = (
        f"{name}: the same with the paper's filter, which leaves out what only one word has, and "
        "2-grams with a gap. Use it only to compare with the paper."
    )
    rows = _error_rows(found.unigrams, found.bigrams, with_counts)
    kept = _error_rows(found.filtered_unigrams, found.filtered_bigrams, with_counts)
    kept = [row[:-1] for row in kept]  # the last column counts the gaps
    return [Table(f"errors-{by}", every, rows), Table(f"errors-filtered-{by}", filtered, kept)]


def _error_rows(
    unigrams: Mapping[Direction, Counter[str]],
    bigrams: Mapping[Direction, Counter[str]],
    with_counts: bool,
) -> list[list[str]]:
    from jaxcog.analysis.mistakes import BIGRAMS, UNIGRAMS

    def shares(counts: Counter[str], kinds: Sequence[str]) -> list[str]:
        total = sum(counts[kind] for kind in kinds)
        cell = "{:.1f} ({:,})" if with_counts else "{:.1f}"
        return [cell.format(100 * counts[k] / total, counts[k]) if total else "" for k in kinds]

    def row(label: str, unigrams: Counter[str], bigrams: Counter[str]) -> list[str]:
        swaps = f"{bigrams['metathesis']} of {bigrams['two wrong']}"
        gaps = shares(bigrams, (*BIGRAMS, "with a gap"))[-1]
        return [label, *shares(unigrams, UNIGRAMS), *shares(bigrams, BIGRAMS), swaps, gaps]

    header = ["direction", *(f"1-gram {kind}" for kind in UNIGRAMS)]
    header += [*(f"2-gram {kind}" for kind in BIGRAMS), "metathesis", "2-grams with a gap"]
    total = row("all", sum(unigrams.values(), Counter()), sum(bigrams.values(), Counter()))
    return [header, total, *(row(str(d), counts, bigrams[d]) for d, counts in unigrams.items())]


def confusions(name: str, found: Mistakes, by: str, most: int = 25) -> Table:
    example = "example: input", "gold form", "prediction"
    rows = [["direction", "gold", "predicted", "kind", "times", *example]]
    rows += [[f"{source}>{target}", *map(str, rest)] for source, target, *rest in found[:most]]
    return Table(f"confusions-{by}", f"{name}: the most frequent confusions. ∅ is no phone.", rows)


def probe_table(name: str, result: Probed, with_counts: bool = False) -> Table:
    cells = defaultdict(list)
    for row, column, _, value in result:
        cells[row, column].append(value)
    rows, columns = (list(dict.fromkeys(key[axis] for key in cells)) for axis in (0, 1))
    body = [
        [row, *(mean_and_sd(cells[row, c]) if cells[row, c] else "n/a" for c in columns)]
        for row in rows
    ]
    if with_counts and result.counts:
        body.append(["items tested in a seed", *(f"{result.counts[c]:,}" for c in columns)])
    return Table(name, f"{result.caption} Mean ± sd over seeds.", [["", *columns], *body])
