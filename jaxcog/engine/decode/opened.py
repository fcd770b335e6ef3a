"""Open one direction's model, as a Flax module or to read its states."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, Bool, Float, Int, PyTree

from jaxcog.data.corpus import Direction, Phones
from jaxcog.data.extras import WordExtras, stack_extras
from jaxcog.data.lexicon import Lexicon
from jaxcog.data.predictions import Query
from jaxcog.data.vocabulary import PAD
from jaxcog.engine.arrays import power_of_two
from jaxcog.engine.bank import Bound, Network, Parts, select
from jaxcog.engine.decode.predictor import NeuralPredictor
from jaxcog.engine.decode.queries import padded
from jaxcog.exceptions import unknown
from jaxcog.models.base import Memory, Model
from jaxcog.models.layers.dropout import Dropout
from jaxcog.models.layers.softmax import log_probabilities
from jaxcog.models.pure import Context, Pure
from jaxcog.reading.inputs import read_words

ROWS = 64  # in one call


class Translator(nnx.Module):
    """`Translator` is one direction's weights as a Flax module. Get one from `Run.module`.

    It is written for one word, and works under `jit`, `vmap` and `grad`. `model` is an instance of
    the architecture, and the two tables of embeddings lie beside it.

    >>> module = run.module("es", "it")
    >>> source, target = module.source_tokens("n o tʃ e"), module.target_tokens("n ɔ t t e")
    >>> module(source, target).shape == (6, len(module.target_embedding[...]))
    True
    """

    def __init__(
        self, bound: Bound, lexicon: Lexicon, direction: Direction, notations: tuple[str, ...]
    ) -> None:
        self.model, self.notations = bound.model, nnx.static(notations)
        self.source_embedding = nnx.Param(bound.source_embedding)
        self.target_embedding = nnx.Param(bound.target_embedding)
        self.config, self.lexicon, self.direction = bound.config, lexicon, nnx.static(direction)

    @property
    def target_phones(self) -> list[str]:
        """This is the phone of each token that the model can write."""
        return self.lexicon.vocabularies[self.direction.target].pieces

    def source_tokens(self, word: str) -> Int[Array, "source"]:
        """Return the tokens of a word as `predict` reads it, and the end mark. 0 pads them."""
        return self._tokens(word, 0)

    def target_tokens(self, word: str) -> Int[Array, "target"]:
        """Return what `source_tokens` does, for a word of the target language."""
        return self._tokens(word, 1)

    def _tokens(self, word: str, side: int) -> Int[Array, "time"]:
        language = self.direction[side]
        known = set(self.lexicon.vocabularies[language].pieces)
        (phones,) = read_words([word], language, self.notations[side], known, self.config)
        return jnp.int32(self.lexicon.encode(language, phones))

    def encode(self, source: Int[Array, "source"], extras: WordExtras | None = None) -> Memory:
        """Return the encoder's states and its summary."""
        tag = self.lexicon.start(self.direction.source)
        return _encode(self._bound, np.array([tag], np.int32), source, extras or {})

    def __call__(
        self,
        source: Int[Array, "source"],
        target: Int[Array, "target"],
        extras: WordExtras | None = None,
    ) -> Float[Array, "target vocabulary"]:
        """Return the log-probabilities at each step, where the steps before wrote `target`."""
        bound, start = self._bound, self.lexicon.start(self.direction.target)
        previous = jnp.roll(target, 1).at[0].set(start)
        allowed = jnp.asarray(self.lexicon.allowed(self.direction.target))
        given = bound.previous(previous, start), self.encode(source, extras), Dropout()
        output = Model.sequence(bound.model, *given, previous=previous, allowed=allowed)
        return log_probabilities(bound.logits(output), allowed)

    @property
    def _bound(self) -> Bound:
        return Bound(
            self.model, self.source_embedding[...], self.target_embedding[...], self.config
        )


class Opened:
    """`Opened` is one member of a predictor's first seed, in one direction."""

    def __init__(self, predictor: NeuralPredictor, direction: Direction, member: int) -> None:
        if member not in range(predictor.config.members):
            raise unknown("member", member, range(predictor.config.members))
        self.predictor, self.direction, self.network = predictor, direction, predictor.network
        self.lexicon, self.slots = predictor.models[0].lexicon, predictor.slots(*direction)
        banks = {bank: members[member] for bank, members in predictor.models[0].weights.items()}
        self.parts = select(banks, np.array(self.slots))
        self.tags = np.array([self.lexicon.start(language) for language in direction], np.int32)
        self.allowed = self.lexicon.allowed(direction.target)

    def module(self, notation: Mapping[str, str]) -> Translator:
        bound = self.network.bind(jax.tree.map(jnp.asarray, self.parts))
        notations = tuple(notation[language] for language in self.direction)
        return Translator(bound, self.lexicon, self.direction, notations)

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
        model, found = self.predictor.models[0], []
        for first in range(0, len(pairs), ROWS):
            encoded = [self.predictor.encode(model, *pair) for pair in pairs[first : first + ROWS]]
            sources = [next(iter(word.cognates.values())) for word in encoded]
            targets = [word.answer or [PAD] for word in encoded]
            length = power_of_two(max(word.length for word in encoded), 16)
            rows = [padded(words, ROWS, length) for words in (sources, targets)]
            extras = stack_extras([word.extras for word in encoded], ROWS)
            with jax.enable_x64(False):
                given = self.parts, self.tags, self.allowed, rows[0], extras, rows[1]
                block = jax.device_get(_on_rows(function, self.network, *given))
            found += [
                (jax.tree.map(lambda x, i=i: x[i], block), (len(source), len(target)))
                for i, (source, target) in enumerate(zip(sources, targets))
            ]
        return found


@partial(jax.jit, static_argnums=(0, 1))
def _on_rows(
    function: Callable, network: Network, parts: Parts, tags: Array, allowed: Array, *rows: PyTree
) -> PyTree:
    bound = network.bind(parts)
    return jax.vmap(lambda *word: function(bound, tags, *word, allowed))(*rows)


def _encode(
    bound: Bound, tags: PyTree, source: Int[Array, "source"], extras: PyTree, *_: Array
) -> Memory:
    return Pure(bound.model).encode(bound.source(source, tags[0], extras), Dropout())


def _attend(
    bound: Bound,
    tags: Array,
    source: Int[Array, "source"],
    extras: PyTree,
    target: Int[Array, "target"],
    allowed: Bool[Array, "vocabulary"],
) -> Float[Array, "target source"] | None:
    model, memory = Pure(bound.model), _encode(bound, tags, source, extras)
    prepared = model.prepare(memory)

    def step(before: PyTree, last: Int[Array, ""]) -> tuple[PyTree, Array | None]:
        x, context = bound.previous(last[None], tags[1])[0], Context(last, None, allowed)
        after, _ = model.step(before, x, prepared, Dropout(), context)
        return after, model.attention(before, after, prepared)

    previous = jnp.roll(target, 1).at[0].set(tags[1])
    return jax.lax.scan(step, model.init_state(memory, len(target)), previous)[1]
