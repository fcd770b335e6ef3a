"""Read systems' outputs as the candidates for each sentence."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from scipy.special import softmax

from jaxcog.data.phones import clean
from jaxcog.exceptions import JaxcogError
from jaxcog.reading.formats.text import read_lines, read_text


class Pool(NamedTuple):
    """These are one sentence's distinct candidates, with each system's probability for each."""

    texts: list[str]
    shares: Float[np.ndarray, "system candidate"]

    @property
    def weights(self) -> Float[np.ndarray, "candidate"]:
        return self.shares.mean(0)

    def best(self, scores: Sequence[float] | np.ndarray) -> str:
        """Return the candidate with the highest score.

        Ties go to the likelier, and then to the first.
        """
        return self.texts[max(range(len(self.texts)), key=lambda i: (scores[i], self.weights[i]))]


def read_pools(paths: Sequence[Path]) -> list[Pool]:
    systems = [_n_best(path) if path.suffix.lower() == ".json" else _plain(path) for path in paths]
    for path, output in zip(paths, systems):
        if len(output) != len(systems[0]) or not output:
            raise JaxcogError(
                f"{path} has {len(output)} sentences, and {paths[0]} {len(systems[0])}."
            )
    pools = []
    for lists in zip(*systems):
        texts = list(dict.fromkeys(text for n_best in lists for text in n_best))
        pools.append(Pool(texts, np.array([[n_best.get(t, 0) for t in texts] for n_best in lists])))
    return pools


def _plain(path: Path) -> list[dict[str, float]]:
    return [{clean(line): 1.0} for line in read_lines(path)]


def _n_best(path: Path) -> list[dict[str, float]]:
    lists: list[dict[str, float]] = []
    try:
        rows = json.loads(read_text(path))
        if len(targets := {row.get("target") for row in rows}) > 1:
            raise JaxcogError(f"{path} has {len(targets)} languages. Give predict one, with --to.")
        for row in rows:
            lists += [{"": 0.0}] * (row.get("line", 0) - 1 - len(lists))  # blank input lines
            lists += [{}] if row["rank"] == 1 else []
            lists[-1].setdefault(" ".join(row["prediction"].split()), float(row["logprob"]))
    except (ValueError, LookupError, TypeError, AttributeError):
        raise JaxcogError(f"{path} is not what `jaxcog predict --json` prints.") from None
    # A length penalty may have ranked a likelier candidate lower, and the rank stands.
    return [
        dict(zip(n_best, softmax(np.minimum.accumulate(list(n_best.values()))))) for n_best in lists
    ]
