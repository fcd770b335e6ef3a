"""Say how likely a variety is to use a root for a concept that it has no recorded word for.

Logistic regression learns that from the recorded words: each is hidden in turn, and predicted from
the roots of the other varieties and from how much vocabulary it shares with each.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
from jaxtyping import Bool, Float
from scipy import optimize, special

from jaxcog.data.corpus import Form
from jaxcog.filling.gaps import Gap

# The weights that a list too small to tell gets, in the order of `_features`.
USUAL = np.array([-2.0, 0.3, 0.3, 0.3, 0.5, 2.0, -1.0, 2.0])


def retention(forms: Iterable[Form], gaps: Sequence[Gap]) -> list[float]:
    """Return the chance that each gap's variety has its root in its meaning."""
    roots: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for form in forms:
        roots[form.gloss][form.set].add(form.language)
    roots.pop("", None)
    languages = sorted({n for sets in roots.values() for names in sets.values() for n in names})
    languages += sorted({gap.language for gap in gaps} - set(languages))
    has = {
        gloss: np.array([[name in names for name in languages] for names in sets.values()])
        for gloss, sets in roots.items()
    }
    shared = sum(one.T @ one * 1.0 for one in has.values())
    compared = sum(np.outer(one.any(0), one.any(0)) * 1.0 for one in has.values())

    features, rows, labels = {}, [], []
    for gloss, one in has.items():
        # Without this concept, which would give its own answer away.
        nearness = (shared - one.T @ one + 0.5) / (compared - np.outer(one.any(0), one.any(0)) + 1)
        features[gloss] = _features(one, nearness)
        is_example = one.any(0) & (one.sum(1, keepdims=True) > one)
        rows.append(features[gloss][is_example])
        labels.append(one[is_example])
    weights = _fitted(np.concatenate(rows), np.concatenate(labels))
    at = ((g.gloss, [*roots[g.gloss]].index(g.set), languages.index(g.language)) for g in gaps)
    return [float(special.expit(features[gloss][root, n] @ weights)) for gloss, root, n in at]


def _features(
    has: Bool[np.ndarray, "root language"], nearness: Float[np.ndarray, "language other"]
) -> Float[np.ndarray, "root language feature"]:
    nearness = nearness * has.any(0) * (1 - np.eye(len(nearness)))
    shares = [has @ (nearness**power).T / (nearness**power).sum(1).clip(1e-30) for power in (1, 8)]
    with_root, without = ((nearness * side[:, None]).max(-1) for side in (has, ~has))
    usual = nearness.sum(1) / (nearness > 0).sum(1).clip(1)
    found = [
        *(1, *(special.logit(share.clip(0.02, 0.98)) for share in shares)),
        np.log((has.sum(1, keepdims=True) - has).clip(1)),
        *(with_root > without, with_root, without, usual),
    ]
    return np.stack(np.broadcast_arrays(*found), -1)


def _fitted(
    rows: Float[np.ndarray, "example feature"], labels: Bool[np.ndarray, "example"]
) -> Float[np.ndarray, "feature"]:
    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits, moved = rows @ weights, weights - USUAL
        value = (np.logaddexp(0, logits) - labels * logits).sum() + moved @ moved / 2
        return value, rows.T @ (special.expit(logits) - labels) + moved

    return optimize.minimize(loss, USUAL, jac=True, method="L-BFGS-B").x
