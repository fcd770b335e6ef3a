"""Hand one direction's weights out as a Flax module, and take them back."""

from collections.abc import Iterable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, Float, Int, PyTree

from jaxcog.data.corpus import Direction
from jaxcog.data.extras import WordExtras
from jaxcog.data.lexicon import Lexicon
from jaxcog.engine.bank import Bound, shifted
from jaxcog.engine.decode.predictor import NeuralPredictor
from jaxcog.engine.decode.queries import padded
from jaxcog.engine.setups import JOINT_VOCABULARY, ROLES
from jaxcog.exceptions import JaxcogError
from jaxcog.models.base import Memory, Model
from jaxcog.models.layers.dropout import Dropout
from jaxcog.models.layers.softmax import log_probabilities
from jaxcog.models.pure import Pure
from jaxcog.reading.inputs import read_words


class Translator(nnx.Module):
    """`Translator` is one direction's weights as a Flax module. Get one from `Run.module`.

    It takes one word or a batch, and works under `jit`, `vmap` and `grad`. `model` is an instance
    of the architecture, and the two tables of embeddings lie beside it. It starts in evaluation
    mode, and `train()` turns the run's dropout on. `Run.save` makes a run of it again.

    >>> module = run.module("es", "it")
    >>> source, target = module.source_tokens("n o tʃ e"), module.target_tokens("n ɔ t t e")
    >>> module(source, target).shape == (6, len(module.target_embedding[...]))
    True
    >>> module.source_tokens(["n o tʃ e", "m a r"]).shape
    (2, 5)
    """

    def __init__(
        self,
        bound: Bound,
        lexicon: Lexicon,
        direction: Direction,
        notations: tuple[str, ...],
        place: tuple[int, int, int],
    ) -> None:
        self.model, self.notations = bound.model, nnx.static(notations)
        self.source_embedding = nnx.Param(bound.source_embedding)
        is_shared = bound.config.setup in JOINT_VOCABULARY
        self.target_embedding = (
            self.source_embedding if is_shared else nnx.Param(bound.target_embedding)
        )
        self.config, self.lexicon, self.direction = bound.config, lexicon, nnx.static(direction)
        self.place = nnx.static(place)  # its seed, fold and member
        self.deterministic = True

    def train(self, **attributes: Any) -> None:
        """Turn dropout on. The first call adds `rngs`, a stream from the run's seed."""
        if not hasattr(self, "rngs"):
            self.rngs = nnx.Rngs(dropout=self.place[0])
        super().train(**attributes)

    @property
    def target_phones(self) -> list[str]:
        """This is the phone of each token that the model can write."""
        return self.lexicon.vocabularies[self.direction.target].pieces

    def source_tokens(self, words: str | Iterable[str]) -> Int[Array, "*word source"]:
        """Return the tokens of words as `predict` reads them, and the end mark. 0 pads them."""
        return self._tokens(words, 0)

    def target_tokens(self, words: str | Iterable[str]) -> Int[Array, "*word target"]:
        """Return what `source_tokens` does, for words of the target language."""
        return self._tokens(words, 1)

    def encode(
        self,
        source: Int[Array, "*word source"],
        extras: WordExtras | None = None,
        *,
        rngs: nnx.Rngs | None = None,
    ) -> Memory:
        """Return the encoder's states and its summary."""
        return _each(self._encode, source, extras or {}, self._dropout(source, rngs))

    def __call__(
        self,
        source: Int[Array, "*word source"],
        target: Int[Array, "*word target"],
        extras: WordExtras | None = None,
        *,
        rngs: nnx.Rngs | None = None,
    ) -> Float[Array, "*word target vocabulary"]:
        """Return the log-probabilities at each step, where the steps before wrote `target`."""
        bound, start = self._bound, self.lexicon.start(self.direction.target)
        allowed = jnp.asarray(self.lexicon.allowed(self.direction.target))

        def of_word(source: Array, target: Array, extras: PyTree, dropout: Dropout) -> Array:
            previous = shifted(target, start)
            memory = self._encode(source, extras, dropout.at(0))
            given = bound.previous(previous, start), memory, dropout.at(1)
            output = Model.sequence(bound.model, *given, previous=previous, allowed=allowed)
            return log_probabilities(bound.logits(output), allowed)

        return _each(of_word, source, target, extras or {}, self._dropout(source, rngs))

    def _tokens(self, words: str | Iterable[str], side: int) -> Int[Array, "*word time"]:
        language, texts = self.direction[side], [words] if isinstance(words, str) else list(words)
        known = set(self.lexicon.vocabularies[language].pieces)
        read = read_words(texts, language, self.notations[side], known, self.config)
        rows = [self.lexicon.encode(language, phones) for phones in read]
        tokens = jnp.asarray(padded(rows, len(rows), max(map(len, rows), default=1)))
        return tokens[0] if isinstance(words, str) else tokens

    def _encode(self, source: Int[Array, "source"], extras: PyTree, dropout: Dropout) -> Memory:
        tag, bound = self.lexicon.start(self.direction.source), self._bound
        languages = [self.lexicon.number(language) for language in self.direction]
        return Pure(bound.model).encode(bound.source(source, tag, extras, languages), dropout)

    def _dropout(self, source: Int[Array, "*word source"], rngs: nnx.Rngs | None) -> Dropout:
        if self.deterministic:
            return Dropout()
        if rngs is None and not hasattr(self, "rngs"):
            raise JaxcogError("Dropout needs noise. Call this module's own train(), or give rngs=.")
        key, shape = (self.rngs if rngs is None else rngs).dropout(), source.shape[:-1]
        rates = jnp.full(shape, self.config.dropout, jnp.float32)
        return Dropout(jax.random.bits(key, shape, jnp.uint32), rates)

    @property
    def _bound(self) -> Bound:
        tables = self.source_embedding[...], self.target_embedding[...]
        return Bound(self.model, *tables, self.config)


def _each(function: Any, source: Int[Array, "*word source"], *rest: PyTree) -> PyTree:
    for _ in source.shape[:-1]:
        function = jax.vmap(function)
    return function(source, *rest)


def with_weights_of(modules: Sequence[Translator], predictor: NeuralPredictor) -> NeuralPredictor:
    """Return a predictor of one seed and fold, with some modules' weights in their slots."""
    network, (model,) = predictor.network, predictor.models
    weights = {bank: np.array(members) for bank, members in model.weights.items()}
    for module in modules:
        named: dict[str, dict[str, Any]] = {role: {} for role in ROLES}
        for (role, *path), variable in nnx.to_flat_state(nnx.state(module.model, nnx.Param)):
            named.setdefault(str(role), {})[".".join(map(str, path))] = np.asarray(variable[...])
        for role in ("source_embedding", "target_embedding"):
            named[role]["table"] = np.asarray(getattr(module, role)[...])
        shapes = {role: {n: x.shape for n, x in own.items()} for role, own in named.items()}
        if shapes != {role: network.shapes[bank] for role, bank in ROLES.items()} or (
            module.lexicon.inventories != model.lexicon.inventories
        ):
            raise JaxcogError("This module has other parameters or phones than the run's model.")
        for (role, bank), slot in zip(ROLES.items(), predictor.slots(*module.direction)):
            at, new = (module.place[2], slot), network.flatten(bank, named[role])
            old = model.weights[bank][at]
            if not np.isfinite(new).all():
                raise JaxcogError(
                    f"The {role} of {module.direction} has weights that are not finite."
                )
            if (new != old).any():
                if (weights[bank][at] != old).any() and (weights[bank][at] != new).any():
                    raise JaxcogError(
                        f"Two modules share their {role}, and changed it differently."
                    )
                weights[bank][at] = new
    return NeuralPredictor(predictor.config, network, [model._replace(weights=weights)])
