"""These are results as tables of text, for a terminal, the page or LaTeX."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from jaxcog.analysis.rows import Comparison, Difference, Mistakes, Probed
from jaxcog.metrics.summary import mean_and_sd, seed_means
from jaxcog.runs.run import Run

METRIC_NAMES = {"bleu": "BLEU", "edit_distance": "edit distance"}
LEVEL = 0.05
_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
}


class Table(NamedTuple):
    name: str  # of its file
    caption: str
    rows: list[list[str]]  # the header first

    def latex(self) -> str:
        """Return the table as LaTeX.

        It needs booktabs, and for IPA a Unicode engine such as XeLaTeX.
        """

        def escaped(text: str) -> str:
            return re.sub(
                r"[\\~^<>&%$#_{}]", lambda match: _LATEX.get(match[0], "\\" + match[0]), text
            )

        # The braces keep a row that starts with [ or * from being read as part of the \\ before it.
        header, *body = ("{}" + " & ".join(map(escaped, row)) + r" \\" for row in self.rows)
        columns = "l" + "r" * (len(self.rows[0]) - 1)
        lines = [
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{escaped(self.caption)}}}",
            rf"\begin{{tabular}}{{{columns}}}",
            r"\toprule",
            header,
            r"\midrule",
            *body,
            r"\bottomrule",
            r"\end{tabular}",
            r"\end{table}",
        ]
        return "\n".join(lines) + "\n"


def overview(names: Sequence[str], runs: Sequence[Run]) -> Table:
    metrics = {"bleu": 1, "bleu_nbest": 1, "accuracy": 1, "accuracy_nbest": 1, "edit_distance": 2}
    rows = [
        [
            "system",
            "split",
            "seeds",
            "BLEU",
            "n-best BLEU",
            "accuracy",
            "n-best accuracy",
            "edit distance",
            "test words",
        ]
    ]
    for name, run in zip(names, runs):
        means = [list(seed_means(run.scores, "test", metric).values()) for metric in metrics]
        cells = [
            mean_and_sd(values, digits) if values else "n/a"
            for values, digits in zip(means, metrics.values())
        ]
        rows.append(
            [
                name,
                ("given" if run.corpus.has_split else run.config.split)
                + f", {run.config.folds} folds" * bool(run.config.folds),
                str(len(means[0])),
                *cells,
                f"{sum(s.n for s in run.scores if s.split == 'test' and s.source != s.target):,}",
            ]
        )
    return Table(
        "scores",
        "Test scores: the mean over directions between two languages, ± sd over seeds. The "
        "words are those of all seeds and directions.",
        rows,
    )


def win_rates(found: Comparison) -> Table:
    rows = [["", f"mean {METRIC_NAMES[found.metric]}", *found.systems]]
    for index, (name, rates) in enumerate(zip(found.systems, found.win_rates)):
        cells = ["" if other == index else f"{rate:.0f}" for other, rate in enumerate(rates)]
        rows.append([name, f"{found.scores[index].mean():.2f}", *cells])
    size = f"{len(found.directions)} directions and {len(found.seeds)} seeds"
    size += ", each with the test words of all its folds" * found.has_folds
    return Table(
        "win-rates",
        f"Win rates: the % of directions where the row beats the column, over {size}.",
        rows,
    )


def interval(row: Difference) -> str:
    return f"{row.low:+.2f} to {row.high:+.2f}"


def p_value(p: float, before_number: str = "", before_bound: str = "") -> str:
    return f"{before_bound}< 0.001" if p < 0.001 else f"{before_number}{p:.3f}"


def intervals(found: Comparison, other: str) -> Table:
    """Return the best system's lead over another, in each direction."""
    best = found.ranking[0]
    scores = [found.scores[found.systems.index(name)].tolist() for name in (best, other)]
    rows = [
        [
            row.direction,
            f"{a:.2f}",
            f"{b:.2f}",
            f"{row.difference:+.2f}",
            interval(row),
            p_value(row.p),
        ]
        for row, a, b in zip(found.between(best, other), *scores)
    ]
    caption = (
        f"{best} against {other}: test {METRIC_NAMES[found.metric]} in each direction. The "
        "p-values are corrected for the number of directions, and the intervals are not."
    )
    header = ["direction", best, other, "difference", "95% interval", "p"]
    return Table(f"intervals-{found.ranking.index(other)}", caption, [header, *rows])


def significance(found: Comparison) -> Table:
    sign = 1 if found.metric == "bleu" else -1
    wins = Counter(
        (d.a, d.b, sign * d.difference > 0) for d in found if d.direction != "mean" and d.p <= LEVEL
    )
    rows = [["a", "b", "a − b", "95% interval", "p", "a wins", "b wins"]] + [
        [
            a,
            b,
            f"{gap:+.2f}",
            f"{low:+.2f} to {high:+.2f}",
            p_value(p),
            str(wins[a, b, True]),
            str(wins[a, b, False]),
        ]
        for a, b, direction, gap, low, high, p in found
        if direction == "mean"
    ]
    caption = (
        f"Mean differences in {METRIC_NAMES[found.metric]}, by a bootstrap over cognate sets. A "
        "win is a "
        f"direction with p ≤ {LEVEL} after Holm's correction."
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
    caption = f"{first}'s {METRIC_NAMES[found.metric]}, and the others' difference from it."
    caption += f" *: p ≤ {LEVEL}, corrected."
    return Table("directions", caption, rows)


def error_shares(name: str, found: Mistakes, by: str, with_counts: bool = False) -> Table:
    from jaxcog.analysis.mistakes import BIGRAMS, UNIGRAMS

    def shares(counts: Counter[str], kinds: Sequence[str]) -> list[str]:
        total = sum(counts[kind] for kind in kinds)
        return [
            f"{100 * counts[kind] / total:.1f}" + f" ({counts[kind]:,})" * with_counts
            if total
            else ""
            for kind in kinds
        ]

    def row(label: str, unigrams: Counter[str], bigrams: Counter[str]) -> list[str]:
        swaps = f"{bigrams['metathesis']} of {bigrams['two wrong']}"
        return [label, *shares(unigrams, UNIGRAMS), *shares(bigrams, BIGRAMS), swaps]

    header = [
        "direction",
        *(f"1-gram {k}" for k in UNIGRAMS),
        *(f"2-gram {k}" for k in BIGRAMS),
        "metathesis",
    ]
    rows = [
        header,
        row("all", sum(found.unigrams.values(), Counter()), sum(found.bigrams.values(), Counter())),
    ]
    rows += [
        row(str(direction), counts, found.bigrams[direction])
        for direction, counts in found.unigrams.items()
    ]
    return Table(
        f"errors-{by}",
        f"{name}: aligned phones (%{', and counts' * with_counts}), and the swaps among "
        "2-grams with two wrong.",
        rows,
    )


def confusions(name: str, found: Mistakes, by: str, most: int = 25) -> Table:
    rows = [
        [
            "direction",
            "gold",
            "predicted",
            "kind",
            "times",
            "example: input",
            "gold form",
            "prediction",
        ]
    ]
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
