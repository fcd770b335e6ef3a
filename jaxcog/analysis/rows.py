"""Declare the results of `compare`, `errors` and `probe`. Each is a list of rows, with more."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from jaxcog.data.corpus import Direction
from jaxcog.metrics.summary import METRICS


class Difference(NamedTuple):
    """`Difference` is `a` minus `b`.

    `p` and the interval are about these trained models, on new words. `p_with_seeds` also counts
    the luck of training, and needs two seeds. A direction's are corrected for all directions, by
    Holm's method.
    """

    a: str
    b: str
    direction: str  # "mean" for the mean over directions
    difference: float
    low: float
    high: float
    p: float
    p_with_seeds: float | None


class Comparison(list[Difference]):
    """`Comparison` has a row for each two systems and each direction, and one for their mean.

    `scores` holds each of the `systems`' `metric` in each of the `directions`. `cautions` names the
    seeds that diverged, and each run's share of leaked test pairs.
    """

    def __init__(
        self,
        differences: Iterable[Difference],
        metric: str,
        seeds: list[int],
        systems: list[str],
        directions: list[Direction],
        scores: Float[np.ndarray, "system direction"],
    ) -> None:
        super().__init__(differences)
        self.metric, self.seeds, self.systems = metric, seeds, systems
        self.directions, self.scores, self.has_folds = directions, scores, False
        self.cautions: list[str] = []

    @property
    def win_rates(self) -> Float[np.ndarray, "system system"]:
        """Return the percentage of directions in which the row's system beats the column's."""
        scores = METRICS[self.metric].sign * self.scores
        return 100 * (scores[:, None] > scores[None]).mean(-1)

    @property
    def ranking(self) -> list[str]:
        """Return the systems by their mean scores, the best first."""
        means = -METRICS[self.metric].sign * self.scores.mean(1)
        return [self.systems[index] for index in np.argsort(means, kind="stable")]

    def between(self, a: str, b: str) -> list[Difference]:
        """Return `a` minus `b` in each direction, and last in the mean."""
        return [row for row in self if row[:2] == (a, b)] or [
            Difference(a, b, row.direction, -row.difference, -row.high, -row.low, *row[-2:])
            for row in self
            if row[:2] == (b, a)
        ]

    def to_dict(self) -> dict[str, Any]:
        """Return the comparison as `jaxcog compare --json` prints it."""

        def by_name(table: np.ndarray, columns: Sequence[object]) -> dict[str, dict[str, float]]:
            rows = zip(self.systems, table.tolist())
            return {system: dict(zip(map(str, columns), row)) for system, row in rows}

        return {
            "metric": self.metric,
            "seeds": self.seeds,
            "scores": by_name(self.scores, self.directions),
            "win_rates": by_name(self.win_rates, self.systems),
            "cautions": self.cautions,
            "differences": [difference._asdict() for difference in self],
        }


class Confusion(NamedTuple):
    """`Confusion` is a gold phone that was predicted as another, with a word in which it was."""

    source: str
    target: str
    gold: str  # ∅ is no phone
    predicted: str
    kind: str  # close or wrong
    times: int
    example_input: str
    example_gold: str
    example_prediction: str


class Mistakes(list[Confusion]):
    """`Mistakes` has a row for each confusion, the most frequent first.

    `unigrams` and `bigrams` count each direction's aligned phones by their kind.
    `filtered_unigrams` and `filtered_bigrams` count as the paper does: only what more than one word
    has, and no 2-gram with a gap.
    """

    def __init__(self) -> None:
        self.unigrams: dict[Direction, Counter[str]] = defaultdict(Counter)
        self.bigrams: dict[Direction, Counter[str]] = defaultdict(Counter)
        self.filtered_unigrams: dict[Direction, Counter[str]] = defaultdict(Counter)
        self.filtered_bigrams: dict[Direction, Counter[str]] = defaultdict(Counter)


class Measure(NamedTuple):
    """`Measure` is one cell of a probe's table, for one seed."""

    row: str
    column: str
    seed: int
    value: float


class Probed(list[Measure]):
    """`Probed` has a probe's measures, a `caption` that explains them, and any `points` to plot.

    `counts` says how many items a seed was tested on, for each column.
    """

    def __init__(
        self,
        caption: str,
        measures: Iterable[Measure],
        points: Sequence[dict[str, Any]] = (),
        counts: Mapping[str, int] | None = None,
    ) -> None:
        super().__init__(measures)
        self.caption, self.points, self.counts = caption, points, dict(counts or {})
