"""Declare the protocol between an architecture and the engine."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Literal, NamedTuple

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Bool, Float, Int, PyTree

from jaxcog.config import Config
from jaxcog.data.extras import Extra
from jaxcog.data.tasks import TASKS
from jaxcog.data.vocabulary import PAD
from jaxcog.models.layers.dropout import Dropout
from jaxcog.models.layers.recurrence import ROWS
from jaxcog.models.pure import Context, Pure


class Source(NamedTuple):
    embedded: Float[Array, "source embedding"]
    is_phone: Bool[Array, "source"]  # true up to and including the end mark, then padding
    tokens: Int[Array, "source"]
    image: Float[Array, "region feature"] | None = None
    extras: Mapping[str, Array] | None = None  # for a model that has `extras`
    # Places in the run's `corpus.languages`. A joint model has neither.
    language: Int[Array, ""] | None = None
    target_language: Int[Array, ""] | None = None


def source_of(embedded: Array, tokens: Any, extras: Mapping[str, Array]) -> Source:
    """Return words' inputs, with their extra floats in the precision of their embeddings."""
    extras = {
        name: x.astype(embedded.dtype) if jnp.issubdtype(x.dtype, jnp.floating) else x
        for name, x in extras.items()
    }
    return Source(embedded, tokens != PAD, tokens, extras.pop("image", None), extras or None)


class Memory(NamedTuple):
    """`Memory` is what an encoder makes of a word."""

    states: Float[Array, "source hidden"]
    is_phone: Bool[Array, "source"]
    summary: Float[Array, "hidden"]
    per_phone: PyTree = None  # any other arrays whose first axis is `source`
    whole: PyTree = None  # and any others


class Target(NamedTuple):
    """`Target` is the word whose probability `Model.log_likelihood` gives."""

    tokens: Int[Array, "time"]  # its phones, the end mark, and then padding
    embedded: Float[Array, "time embedding"]  # at each step, the token before
    is_real: Bool[Array, "time"]
    allowed: Bool[Array, "vocabulary"]


class Output(NamedTuple):
    """`Output` is what a model made of one word in training, and what your own loss is given.

    The loss returns a number for each step or one for the word, or else a dict of such terms,
    which are added up and shown in the history. Padded steps do not count.

    >>> def focal(word):
    ...     return (1 - jnp.exp(word.target_logprob)) ** 2 * word.cross_entropy
    """

    logprobs: Float[Array, "time vocabulary"]
    target: Int[Array, "time"]  # the right tokens, the end mark, and then padding
    is_real: Bool[Array, "time"]
    target_logprob: Float[Array, "time"]
    cross_entropy: Float[Array, "time"]  # the default loss, with its label smoothing
    progress: Float[Array, ""]  # the share of training that is done
    config: Config


def join(memories: Memory, is_read: Bool[Array, "cognate"]) -> Memory:
    """Return several cognates' memories, end to end, as that of one long word."""
    states, is_phone, per_phone = jax.tree.map(
        lambda x: x.reshape(-1, *x.shape[2:]),
        (memories.states, memories.is_phone & is_read[:, None], memories.per_phone),
    )
    weights = is_read.astype(states.dtype)
    summary = weights @ memories.summary * (1 / jnp.maximum(weights.sum(), 1))
    whole = jax.tree.map(lambda x: x[0], memories.whole)
    return Memory(states, is_phone, summary, per_phone, whole)


def _open_ended(method: Callable[..., Array]) -> Callable[..., Array]:
    """Tell a type checker that an override may name any of `Context`'s arguments, or none."""
    return method


class Model(nnx.Module):
    """`Model` is an architecture, written for one word.

    Keep every parameter under `self.encoder` or `self.decoder`: the engine stacks those two for
    each language and seed, and pairs them up. It owns the embedding tables.
    """

    encoder: Any
    decoder: Any
    # The arrays that a word carries beside its phones. `encode` gets them as `source.extras`.
    extras: ClassVar[Mapping[str, type[Extra]]] = {}
    needs_image: ClassVar[Literal["never", "in training", "always"]] = "never"
    # With a state as large as `init_state`'s `length`, a beam first tries a shorter length.
    state_grows: ClassVar[bool] = False

    def __init__(self, config: Config, vocabulary: int, rngs: nnx.Rngs) -> None:
        """Add an argument `languages` to get their number."""
        raise NotImplementedError

    def encode(self, source: Source, dropout: Dropout) -> Memory:
        """Read a word, with the encoder's parameters alone."""
        raise NotImplementedError

    def prepare(self, memory: Memory) -> PyTree:
        """Return what `step` gets as its memory, such as attention keys.

        Overriding this is optional.
        """
        return memory

    def init_state(self, memory: Memory, length: int) -> PyTree:
        """Return the decoder's state before the first of at most `length` steps."""
        raise NotImplementedError

    def step(
        self, state: PyTree, embedded: Float[Array, "embedding"], memory: PyTree, dropout: Dropout
    ) -> tuple[PyTree, Float[Array, "vocabulary"]]:
        """Read the previous phone. Return the next state, and the next phone's logits.

        Add an argument `previous` to get that phone's token, or `allowed` to get a mask of the
        tokens that may come next.
        """
        raise NotImplementedError

    def attention(
        self, before: PyTree, after: PyTree, memory: PyTree
    ) -> Float[Array, "source"] | None:
        """Return where the step between two states looked, for the report.

        Overriding this is optional.
        """
        return None

    @_open_ended
    def sequence(
        self,
        embedded: Float[Array, "target embedding"],
        memory: Memory,
        dropout: Dropout,
        *,
        previous: Int[Array, "target"] | None = None,
        allowed: Bool[Array, "vocabulary"] | None = None,
    ) -> Float[Array, "target vocabulary"]:
        """Run all the steps at once, for teacher forcing. An override must agree with `step`.

        It may leave out the last two arguments. Add an argument `is_real` to get a mask of the
        steps that are not padding, for `GRU`. The logits of the others are not used.
        """
        prepared, step = self.prepare(memory), Pure(self).step

        def advance(state: PyTree, inputs: tuple) -> tuple[PyTree, Array]:
            position, x, token = inputs
            return step(state, x, prepared, dropout.at(position), Context(token, None, allowed))

        state = self.init_state(memory, len(embedded))
        return jax.lax.scan(advance, state, (jnp.arange(len(embedded)), embedded, previous))[1]

    def log_likelihood(self, target: Target, memory: Memory, dropout: Dropout) -> Float[Array, ""]:
        """Return a whole word's log-probability, such as a sum over its alignments.

        Overriding this is optional. Training then maximises it in place of the steps' smoothed
        cross-entropy. Decoding still goes by `step`, whose log-probabilities must add up to it.
        """
        raise NotImplementedError

    def encode_block(self, source: Source, dropout: Dropout) -> Memory:
        """Run `encode` for many words at once. Overriding this is optional."""
        encode = jax.vmap(Pure(self).encode, axis_name=ROWS)
        return encode(source, dropout.rows(len(source.is_phone)))

    @_open_ended
    def block(
        self,
        source: Source,
        embedded: Float[Array, "row target embedding"],
        dropout: Dropout,
        is_real: Bool[Array, "row target"] | None = None,
        *,
        previous: Int[Array, "row target"] | None = None,
        allowed: Bool[Array, "row vocabulary"] | None = None,
    ) -> Float[Array, "row target vocabulary"]:
        """Run a training pass for many words at once. Overriding this is optional."""
        memory, noise = self.encode_block(source, dropout.at(0)), dropout.at(1).rows(len(embedded))
        is_real = jnp.ones(embedded.shape[:2], bool) if is_real is None else is_real
        context = Context(previous, is_real, allowed)
        return jax.vmap(Pure(self).sequence, axis_name=ROWS)(embedded, memory, noise, context)

    def side_loss(
        self, source: Source, memory: Memory
    ) -> Float[Array, "row"] | Mapping[str, Float[Array, "row"]] | None:
        """Return what a second task for the encoder adds to each row's loss, or a dict of several.

        The history shows each. Overriding this is optional.
        """
        return None


def has_likelihood(model: type[Model]) -> bool:
    return model.log_likelihood is not Model.log_likelihood


def counts_languages(model: type[Model]) -> bool:
    return "languages" in inspect.signature(model.__init__).parameters


def sees_tokens(model: type[Model]) -> bool:
    """Tell whether a model works on the vocabulary itself, which one with `tied` never sees."""
    methods = model.step, model.sequence, model.block
    own = [method for method in methods if method not in (Model.sequence, Model.block)]
    return has_likelihood(model) or any("allowed" in inspect.signature(m).parameters for m in own)


def extras_of(model: type[Model]) -> dict[str, type[Extra]]:
    """Return a model's own extra inputs, and those that it asks of a task."""
    asked = {name: kind for task in TASKS.values() for name, kind in task.extras(model).items()}
    return asked | dict(model.extras)
