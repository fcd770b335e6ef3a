"""A mixture averages the models' lists with another kind of system's, which errs elsewhere."""

from collections.abc import Sequence

from jaxcog.config import Config
from jaxcog.data.predictions import Hypothesis, Predictor, Query
from jaxcog.engine.decode.reverse import Lists
from jaxcog.metrics.n_best import pooled


def mixed(
    queries: Sequence[Sequence[Query]], found: Lists, partner: Predictor, config: Config
) -> Lists:
    """Give `smt_share` of each list to the partner's.

    A word with several cognates keeps its list, since the partner cannot weigh them together.
    """
    asked = [
        {i: q for i, q in enumerate(own) if (*q.cognates, q.target) in directions}
        for own, directions in zip(queries, partner.directions)
    ]
    answers = partner.predict([list(own.values()) for own in asked], config.beam)
    mixtures = [list(own) for own in found]
    for lists, indices, of_seed in zip(mixtures, asked, answers):
        for index, theirs in zip(indices, of_seed):
            lists[index] = _mixture(lists[index], theirs, config)
    return mixtures


def _mixture(ours: list[Hypothesis], theirs: list[Hypothesis], config: Config) -> list[Hypothesis]:
    both = pooled([ours, theirs], [1 - config.smt_share, config.smt_share])
    return sorted(both, key=lambda h: -h.logprob / (len(h.phones) + 1) ** config.length_penalty)
