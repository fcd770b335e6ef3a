"""A partner is another kind of system, which errs elsewhere, and so can rerank a beam."""

from collections.abc import Sequence

from jaxcog.data.predictions import Predictor, Query
from jaxcog.engine.decode.reverse import Lists

# A partner's least log-probability. It is often sure and wrong, and must have no veto.
FLOOR = -4.0
N_BEST = 10


def partner_logprobs(
    queries: Sequence[Sequence[Query]], found: Lists, partner: Predictor
) -> list[list[list[float]]]:
    """Return how likely a partner finds each candidate.

    A word with several cognates gets 0 throughout, since the partner cannot weigh them together.
    """
    asked = [
        {i: query for i, query in enumerate(own) if (*query.cognates, query.target) in directions}
        for own, directions in zip(queries, partner.directions)
    ]
    answers = partner.predict([list(own.values()) for own in asked], N_BEST)
    scores = [[[0.0] * len(hypotheses) for hypotheses in lists] for lists in found]
    for seed, indices in enumerate(asked):
        for index, theirs in zip(indices, map(dict, answers[seed])):
            ours = found[seed][index]
            scores[seed][index] = [max(theirs.get(word, FLOOR), FLOOR) for word, _ in ours]
    return scores
