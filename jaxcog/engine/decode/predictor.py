"""A predictor turns queries into hypotheses with some seeds' trained banks."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from jaxcog.config import Config
from jaxcog.data.corpus import Direction, Phones
from jaxcog.data.extras import Extra
from jaxcog.data.lexicon import Lexicon
from jaxcog.data.predictions import (
    Candidates,
    Hypothesis,
    Queries,
    Query,
    Sampling,
    averaged,
    drawn_from,
    log_mean,
    per_length,
)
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
        halves = [half(self._encoded(half, queries), width) for half in self.decoders]
        if self.config.pieces:  # two rows of pieces may spell one sentence
            halves = [[list(map(_distinct, lists)) for lists in found] for found in halves]

        def pooled(*lists: list[Hypothesis]) -> list[Hypothesis]:
            found, power = averaged(lists), self.config.length_penalty
            return sorted(found, key=lambda h: -per_length(h.logprob, len(h.phones), power))[:width]

        return _joined(halves, pooled)

    def sample(self, queries: Queries, sampling: Sampling) -> Candidates:
        """Draw answers. A word's noise comes from itself, whatever other words are asked."""

        def noisy(model: int, word: Encoded) -> Encoded:
            rng = rng_for("sample", sampling.seed, model, word.target, *word.cognates.items())
            return word._replace(noise=int(rng.integers(2**32)))

        def drawn(half: Decoder) -> Candidates:
            words = [
                [noisy(i, w) for w in own] for i, own in enumerate(self._encoded(half, queries))
            ]
            return half(words, sampling.draws, sampling.temperature)

        def either(*lists: list[Hypothesis]) -> list[Hypothesis]:
            return drawn_from(lists, "half", sampling.seed, *(word for word, _ in lists[0]))

        return _joined(list(map(drawn, self.decoders)), either)

    def logprobs(
        self, asked: Sequence[Sequence[tuple[Query, Phones]]], least: float = UNSEEN
    ) -> list[list[float]]:
        """Return how likely each seed finds each given answer. A phone gets at `least` so much."""

        def given(half: Decoder) -> list[list[Encoded]]:
            by_model = zip(half.lexicons, asked)
            return [[self.encode(lexicon, *pair) for pair in own] for lexicon, own in by_model]

        halves = [half.logprobs(given(half), least) for half in self.decoders]
        return _joined(halves, lambda *both: log_mean(both))

    def encode(self, lexicon: Lexicon, query: Query, answer: Phones = ()) -> Encoded:
        cognates = {
            (language, self.slots(language, query.target)): lexicon.encode(language, phones)
            for language, phones in query.cognates.items()
        }
        given = lexicon.encode(query.target, answer) if answer else None
        if not self.extras:
            return Encoded(query.target, cognates, given)
        for name, kind in self.extras.items():
            kind.check(name, query.extras.get(name), self.config)
        return Encoded(query.target, cognates, given, {n: query.extras[n] for n in self.extras})

    def _find_slots(self, source: str, target: str) -> tuple[int, ...]:
        names = slot_names(self.config.setup, Direction(source, target))
        return tuple(self.models[0].slots[bank][name] for bank, name in zip(ROLES.values(), names))

    def _encoded(self, half: Decoder, queries: Queries) -> list[list[Encoded]]:
        return [
            [self.encode(lexicon, q) for q in own] for lexicon, own in zip(half.lexicons, queries)
        ]

    @cached_property
    def decoders(self) -> list[Decoder]:
        """Return the forward members' decoder, and any backward ones': they can share no beam."""
        ways = np.array(list(map(self.config.is_backward, range(self.config.members))))

        def half(is_backward: bool) -> Decoder:
            weights = [
                {b: x[ways == is_backward] for b, x in m.weights.items()} for m in self.models
            ]
            lexicons = [model.lexicon.facing(is_backward) for model in self.models]
            return Decoder(self.config, self.network, weights, lexicons, self._options)

        return list(map(half, np.unique(ways).tolist()))


def _joined(halves: Sequence[list[list]], join: Callable) -> list[list]:
    """Join two halves' answers to each model's queries. Those of one stay as they are."""
    return [list(map(join, *of_model)) for of_model in zip(*halves)] if halves[1:] else halves[0]


def _distinct(hypotheses: list[Hypothesis]) -> list[Hypothesis]:
    first: dict[Phones, Hypothesis] = {}
    for hypothesis in hypotheses:
        first.setdefault(hypothesis.phones, hypothesis)
    return list(first.values())
