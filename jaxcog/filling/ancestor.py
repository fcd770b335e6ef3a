"""To reconstruct is to fill the ancestor's gaps, with a model that learns its reflexes too."""

from itertools import combinations
from typing import Any

from jaxcog.data.corpus import Corpus, Direction
from jaxcog.data.names import spelt_as_in
from jaxcog.exceptions import JaxcogError, some, warn

FEW_FORMS = 50
# With fewer proto-forms than this, what the daughters teach of each other is needed too.
ENOUGH_FORMS = 200


def settings_for(corpus: Corpus, ancestor: str, name: str) -> dict[str, Any]:
    """Return the settings that pair the ancestor with each daughter, both ways."""
    ancestor = spelt_as_in(corpus.languages, ancestor)
    daughters = [n for n in corpus.languages if n != ancestor and ancestor in corpus.sets]
    pairs = {daughter: corpus.pairs(Direction(ancestor, daughter)) for daughter in daughters}
    learnt = {form for rows in pairs.values() for form, _, part in rows.tolist() if part <= 0}
    if not learnt:
        raise JaxcogError(
            f"{name} has no attested {ancestor} form with a reflex, so there is nothing to learn "
            f"from. Its languages are {some(corpus.languages, 20)}. Reconstruct a few dozen sets "
            "yourself first, or give --train DATA that has some. "
            "`jaxcog correspondences --patterns` lists the correspondences to start from."
        )
    if len(learnt) < FEW_FORMS:
        warn(
            f"{name} has only {len(learnt)} {ancestor} forms to learn from, so expect many errors."
        )
    ends = [(ancestor, daughter) for daughter in daughters if len(pairs[daughter])]
    if len(learnt) < ENOUGH_FORMS:
        ends += [pair for pair in combinations(daughters, 2) if len(corpus.pairs(Direction(*pair)))]
    return {"directions": [f"{a}>{b}" for pair in ends for a, b in (pair, pair[::-1])]}
