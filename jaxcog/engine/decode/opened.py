"""Open one direction's model, to read its states."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PyTree

from jaxcog.data.corpus import Direction, Phones
from jaxcog.data.extras import stack_extras
from jaxcog.data.predictions import Query
from jaxcog.data.vocabulary import PAD
from jaxcog.engine.arrays import power_of_two
from jaxcog.engine.bank import Bound, Network, Parts, select, shifted
from jaxcog.engine.decode.module import Translator
from jaxcog.engine.decode.predictor import NeuralPredictor
from jaxcog.engine.decode.queries import padded
from jaxcog.exceptions import unknown
from jaxcog.models.base import Memory
from jaxcog.models.layers.dropout import Dropout
from jaxcog.models.pure import Context, Pure

ROWS = 64  # in one call


class Opened:
    """`Opened` is one member of a predictor's first seed, in one direction."""

    def __init__(self, predictor: NeuralPredictor, direction: Direction, member: int) -> None:
        if member not in range(predictor.config.members):
            raise unknown("member", member, range(predictor.config.members))
        self.predictor, self.direction, self.network = predictor, direction, predictor.network
        self.lexicon = predictor.models[0].lexicon.facing(predictor.config.is_backward(member))
        self.slots = predictor.slots(*direction)
        banks = {bank: members[member] for bank, members in predictor.models[0].weights.items()}
        self.parts = select(banks, np.array(self.slots))
        self.tags = np.array([self.lexicon.start(language) for language in direction], np.int32)
        self.languages = np.array([self.lexicon.number(name) for name in direction], np.int32)
        self.allowed = self.lexicon.allowed(direction.target)

    def module(self, notation: Mapping[str, str], place: tuple[int, int, int]) -> Translator:
        bound = self.network.bind(jax.tree.map(jnp.asarray, self.parts))
        notations = tuple(notation[language] for language in self.direction)
        return Translator(bound, self.lexicon, self.direction, notations, place)

    def embeddings(self, side: int) -> dict[str, Float[np.ndarray, "embedding"]]:
        """Return each phone of the source (0) or the target (1) as the model reads it."""
        language = self.direction[side]
        bound = self.network.bind(jax.tree.map(jnp.asarray, self.parts))
        phones = self.lexicon.inventories[language]
        tokens = jnp.int32([self.lexicon.vocabularies[language].ids[phone] for phone in phones])
        tag = self.tags[side]
        rows = bound.previous(tokens, tag) if side else bound.source(tokens, tag).embedded
        return dict(zip(phones, np.array(rows)))

    def memories(self, queries: Sequence[Query]) -> list[Memory]:
        """Return each word's states without their padding, and its summary."""
        found = self._each(_encode, [(query, ()) for query in queries])
        return [Memory(m.states[m.is_phone], m.is_phone[m.is_phone], m.summary) for m, _ in found]

    def attention(self, pairs: Sequence[tuple[Query, Phones]]) -> list[np.ndarray | None]:
        """Return where each step of each answer looks, or None if the model does not tell."""
        return [
            None if weights is None else weights[:steps, :length]
            for weights, (length, steps) in self._each(_attend, pairs)
        ]

    def _each(
        self, function: Callable, pairs: Sequence[tuple[Query, Phones]]
    ) -> list[tuple[PyTree, tuple[int, int]]]:
        """Return a function's result for each pair, with the counts of its two words' tokens."""
        found = []
        for first in range(0, len(pairs), ROWS):
            encoded = [
                self.predictor.encode(self.lexicon, *pair) for pair in pairs[first : first + ROWS]
            ]
            sources = [next(iter(word.cognates.values())) for word in encoded]
            targets = [word.answer or [PAD] for word in encoded]
            length = power_of_two(max(word.length for word in encoded), 16)
            rows = [padded(words, ROWS, length) for words in (sources, targets)]
            extras = stack_extras([word.extras for word in encoded], ROWS)
            with jax.enable_x64(False):
                given = (
                    self.parts,
                    (self.tags, self.languages),
                    self.allowed,
                    rows[0],
                    extras,
                    rows[1],
                )
                block = jax.device_get(_on_rows(function, self.network, *given))
            found += [
                (jax.tree.map(lambda x, i=i: x[i], block), (len(source), len(target)))
                for i, (source, target) in enumerate(zip(sources, targets))
            ]
        return found


@partial(jax.jit, static_argnums=(0, 1))
def _on_rows(
    function: Callable, network: Network, parts: Parts, ends: PyTree, allowed: Array, *rows: PyTree
) -> PyTree:
    bound = network.bind(parts)
    return jax.vmap(lambda *word: function(bound, ends, *word, allowed))(*rows)


def _encode(
    bound: Bound, ends: PyTree, source: Int[Array, "source"], extras: PyTree, *_: Array
) -> Memory:
    tags, languages = ends
    return Pure(bound.model).encode(bound.source(source, tags[0], extras, languages), Dropout())


def _attend(
    bound: Bound,
    ends: PyTree,
    source: Int[Array, "source"],
    extras: PyTree,
    target: Int[Array, "target"],
    allowed: Bool[Array, "vocabulary"],
) -> Float[Array, "target source"] | None:
    model, memory = Pure(bound.model), _encode(bound, ends, source, extras)
    prepared, start = model.prepare(memory), ends[0][1]

    def step(before: PyTree, last: Int[Array, ""]) -> tuple[PyTree, Array | None]:
        x, context = bound.previous(last[None], start)[0], Context(last, None, allowed)
        after, _ = model.step(before, x, prepared, Dropout(), context)
        return after, model.attention(before, after, prepared)

    previous = shifted(target, start)
    return jax.lax.scan(step, model.init_state(memory, len(target)), previous)[1]
