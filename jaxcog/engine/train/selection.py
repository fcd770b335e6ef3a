"""After each epoch, score the dev words, keep each model's best weights, and stop on patience."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.ops import segment_sum
from jaxtyping import Array, Bool, Float, Int

from jaxcog.config import Config
from jaxcog.data.extras import Extras
from jaxcog.data.lexicon import Lexicon
from jaxcog.data.splits import Split
from jaxcog.engine.arrays import AnyArray
from jaxcog.engine.bank import Banks, Network
from jaxcog.engine.decode.block import QueryBlock
from jaxcog.engine.decode.queries import Encoded, pack, stack_blocks
from jaxcog.engine.decode.search import search
from jaxcog.engine.hardware.devices import Placement
from jaxcog.engine.options import Options
from jaxcog.engine.setups import Wiring
from jaxcog.engine.train.distance import closest_distance
from jaxcog.engine.train.step import TrainState
from jaxcog.metrics.bleu import STATISTICS, bleu, bleu_statistics

ROWS = 32
MOST_GOLDS = 4  # of a word's right answers, the first few are enough to pick an epoch


class DevBlock(NamedTuple):
    query: QueryBlock
    route: Int[AnyArray, "word"]
    golds: Int[AnyArray, "word gold length"]


class Best(NamedTuple):
    weights: Banks
    score: Float[AnyArray, "model"]
    epoch: Int[AnyArray, "model"]  # from 1; 0 before any


class EpochRecord(NamedTuple):
    """A figure is NaN for a model that did not train in the epoch, or has no dev words."""

    loss: Float[Array, "model"]
    dev_bleu: Float[Array, "model"]
    dev_edit_distance: Float[Array, "model"]
    terms: tuple[Float[Array, "model"], ...] = ()  # of the loss, in the order of their names
    dev_accuracy: Float[Array, "model"] | None = None  # where that picks the epoch


def dev_blocks(
    config: Config, wiring: Wiring, split: Split, lexicon: Lexicon, extras: Extras
) -> dict[tuple[int, int], list[DevBlock]]:
    """Return a replica's dev words as blocks.

    A model is judged on its directions between two languages, if it has any.
    """
    forms = split.corpus.forms
    queries, routes, golds = [], [], []
    for members in wiring.models if config.select != "last" else ():
        scored = [index for index in members if wiring.routes[index].is_scored]
        for index in [i for i in scored if not wiring.routes[i].direction.is_diagonal] or scored:
            (source, target), names, _ = route = wiring.routes[index]
            slots = tuple(wiring.indices(names).tolist())
            for form, answers in split.inputs(route.direction, "dev").items():
                cognates = {(source, slots): lexicon.encode(source, forms[form].phones)}
                queries.append(Encoded(target, cognates, extras=extras.to_predict(forms[form])))
                routes.append(index)
                words = (forms[answer].phones for answer in answers[:MOST_GOLDS])
                golds.append([lexicon.encode(target, word)[:-1] for word in words])
    lengths = [
        max(map(len, [*query.cognates.values(), *its_golds]))
        for query, its_golds in zip(queries, golds)
    ]

    def with_golds(block: QueryBlock, members: list[int]) -> DevBlock:
        route = np.zeros(ROWS, np.int32)
        tokens = np.zeros((ROWS, MOST_GOLDS, block.source.shape[-1]), np.int32)
        for row, index in enumerate(members):
            route[row] = routes[index]
            for line, gold in zip(tokens[row], golds[index]):
                line[: len(gold)] = gold
        return DevBlock(block, route, tokens)

    packed = pack(queries, lexicon, ROWS, lengths)
    return {shape: [with_golds(*item) for item in items] for shape, items in packed.items()}


def stack_dev(replicas: Sequence[dict[tuple[int, int], list[DevBlock]]]) -> list[DevBlock]:
    """Return one stack `[replica, block]` for each shape of block."""
    stacks = []
    for shape in sorted(set().union(*replicas)):
        blocks = [by_shape.get(shape, []) for by_shape in replicas]
        stacks.append(stack_blocks(blocks, max(map(len, blocks))))
    return stacks


@dataclass(frozen=True)
class Selection:
    config: Config
    network: Network
    wiring: Wiring
    placement: Placement
    metric: str

    def init(self, weights: Banks) -> Best:
        count = len(self.wiring.models)
        return Best(weights, np.full(count, -np.inf, np.float32), np.zeros(count, np.int32))

    def __call__(
        self,
        epoch: Int[Array, ""],
        state: TrainState,
        best: Best,
        dev: list[DevBlock],
        options: Options | None,
    ) -> tuple[TrainState, Best, EpochRecord]:
        weights = state.averages
        has_trained = state.is_active & (state.tokens > 0)
        network = self.network.with_options(options)
        bleus, accuracies, distances = self._dev_scores(network, weights, has_trained, dev)
        by_accuracy = self.metric == "accuracy"
        # Edit distance breaks ties, as while BLEU is still 0.
        score = (accuracies if by_accuracy else bleus) - 1e-3 * distances
        score = -distances if self.metric == "edit_distance" else score
        is_unjudged = jnp.isnan(score) | (self.metric == "last")
        is_better = has_trained & (is_unjudged | (score > best.score))
        best = Best(
            weights={
                bank: jnp.where(is_better[models, None], weights[bank], best.weights[bank])
                for bank, models in self.wiring.model_of_slot.items()
            },
            score=jnp.where(is_better, score, best.score),
            epoch=jnp.where(is_better, epoch, best.epoch),
        )
        loss, *terms = (
            jnp.where(has_trained, total / state.tokens, jnp.nan)
            for total in (state.loss, *jax.tree.leaves(state.terms))
        )
        record = EpochRecord(
            loss, bleus, distances, tuple(terms), accuracies if by_accuracy else None
        )
        state = state._replace(
            is_active=has_trained & (epoch - best.epoch < self.config.patience),
            loss=jnp.zeros_like(state.loss),
            tokens=jnp.zeros_like(state.tokens),
            examples=jnp.zeros_like(state.examples),
            terms=jax.tree.map(jnp.zeros_like, state.terms),
        )
        return state, best, record

    def _dev_scores(
        self, network: Network, weights: Banks, is_wanted: Bool[Array, "model"], dev: list[DevBlock]
    ) -> tuple[Float[Array, "model"], ...]:
        """Return greedy BLEU, accuracy and edit distance, as means over a model's directions."""
        model_of_route = jnp.asarray(self.wiring.model_of_route)
        members = jax.tree.map(lambda x: x[None], weights)

        def counts(block: DevBlock) -> Int[Array, "word count"]:
            is_word = (block.golds[:, 0, 0] != 0) & is_wanted[model_of_route[block.route]]
            source = jnp.where(is_word[None, :, None], block.query.source, 0)
            query = block.query._replace(source=source)
            words = search(network, members, query, width=1).tokens[:, 0]
            statistics = bleu_statistics(words.T, block.golds.T)
            distance = closest_distance(words.T, block.golds.T)
            is_right = (distance == 0).astype(distance.dtype)
            counts = jnp.column_stack([statistics, is_right, distance, jnp.ones_like(distance)])
            return jnp.where(is_word[:, None], counts, 0)

        sums = jnp.zeros((len(model_of_route), STATISTICS + 3), jnp.float32)
        for blocks in dev:
            sums = sums.at[blocks.route].add(
                self.placement.over_first(len(blocks.route), counts, blocks).astype(jnp.float32)
            )
        words = sums[:, -1]

        def mean(values: Float[Array, "route"]) -> Float[Array, "model"]:
            total = segment_sum(jnp.where(words > 0, values, 0), model_of_route, len(is_wanted))
            return total / segment_sum(jnp.sign(words), model_of_route, len(is_wanted))

        scores = bleu(sums[:, :STATISTICS]), 100 * sums[:, -3] / words, sums[:, -2] / words
        return tuple(map(mean, scores))
