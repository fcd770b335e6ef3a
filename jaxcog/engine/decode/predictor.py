"""A predictor turns queries into hypotheses with some seeds' trained banks."""

from collections.abc import Collection, Mapping, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from jaxcog.config import Config
from jaxcog.data.corpus import Direction, Phones
from jaxcog.data.extras import Extra
from jaxcog.data.lexicon import Lexicon
from jaxcog.data.predictions import Candidates, Hypothesis, Queries, Query, Sampling
from jaxcog.data.splits import rng_for
from jaxcog.engine.bank import Banks, Network
from jaxcog.engine.decode.decoder import Decoder
from jaxcog.engine.decode.queries import Encoded
from jaxcog.engine.options import Options
from jaxcog.engine.setups import ROLES, slot_names

UNSEEN = -15.0  # the log-probability of a phone that its language never had in training


class SeedModel(NamedTuple):
    weights: Banks  # with a leading axis of members
    slots: dict[str, dict[str, int]]
    lexicon: Lexicon
    directions: list[Direction]  # those that it learnt


class NeuralPredictor:
    def __init__(
        self,
        config: Config,
        network: Network,
        models: Sequence[SeedModel],
        options: Sequence[Options] = (),
    ) -> None:
        """`options` has each model's values of the options that differ between them."""
        self.config, self.network, self.models, self._options = config, network, models, options
        self.extras: Mapping[str, type[Extra]] = {
            name: kind for name, kind in network.extras.items() if kind.is_needed_to_predict
        }
        self.slots = cache(self._find_slots)
        self.directions: Sequence[Collection[Direction]] = [
            dict.fromkeys(model.directions).keys() for model in models
        ]

    def inventory(self, language: str) -> set[str]:
        return set(self.models[0].lexicon.vocabularies[language].pieces)

    def search(self, queries: Queries, width: int) -> Candidates:
        encoded = [
            [self.encode(model, query) for query in seed_queries]
            for model, seed_queries in zip(self.models, queries)
        ]
        found = self.decoder(encoded, width)
        if self.config.pieces:  # two rows of pieces may spell one sentence
            found = [[_distinct(hypotheses) for hypotheses in lists] for lists in found]
        return found

    def sample(self, queries: Queries, sampling: Sampling) -> Candidates:
        """Draw answers. A word's noise comes from itself, whatever other words are asked."""

        def noisy(index: int, query: Query) -> Encoded:
            rng = rng_for("sample", sampling.seed, index, query.target, *query.cognates.items())
            return self.encode(self.models[index], query)._replace(noise=int(rng.integers(2**32)))

        encoded = [[noisy(index, query) for query in own] for index, own in enumerate(queries)]
        return self.decoder(encoded, sampling.draws, sampling.temperature)

    def logprobs(
        self, asked: Sequence[Sequence[tuple[Query, Phones]]], least: float = UNSEEN
    ) -> list[list[float]]:
        """Return how likely each seed finds each given answer. A phone gets at `least` so much."""
        return self.decoder.logprobs(
            [
                [self.encode(model, *item) for item in pairs]
                for model, pairs in zip(self.models, asked)
            ],
            least,
        )

    def encode(self, model: SeedModel, query: Query, answer: Phones = ()) -> Encoded:
        cognates = {
            (language, self.slots(language, query.target)): model.lexicon.encode(language, phones)
            for language, phones in query.cognates.items()
        }
        given = model.lexicon.encode(query.target, answer) if answer else None
        if not self.extras:
            return Encoded(query.target, cognates, given)
        for name, kind in self.extras.items():
            kind.check(name, query.extras.get(name), self.config)
        return Encoded(query.target, cognates, given, {n: query.extras[n] for n in self.extras})

    def _find_slots(self, source: str, target: str) -> tuple[int, ...]:
        names = slot_names(self.config.setup, Direction(source, target))
        return tuple(self.models[0].slots[bank][name] for bank, name in zip(ROLES.values(), names))

    @cached_property
    def decoder(self) -> Decoder:
        weights, _, lexicons, _ = zip(*self.models)
        return Decoder(self.config, self.network, weights, lexicons, self._options)


def _distinct(hypotheses: list[Hypothesis]) -> list[Hypothesis]:
    first: dict[Phones, Hypothesis] = {}
    for hypothesis in hypotheses:
        first.setdefault(hypothesis.phones, hypothesis)
    return list(first.values())
