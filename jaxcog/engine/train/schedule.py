"""Decide which rows each step trains on.

A new sampling rule goes in `Schedule.quotas_of`, and needs no change to the compiled step.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Float, Int

from jaxcog.config import Config
from jaxcog.data.corpus import Corpus
from jaxcog.data.splits import rng_for
from jaxcog.engine.setups import Wiring
from jaxcog.engine.train.blocks import NO_FORM, Block
from jaxcog.engine.train.replica import Replica

# One more padded length is worth compiling if it saves this many padded tokens.
BUCKET_PRICE = 20_000
LOOPED_BUCKET_PRICE = 200_000  # in turn, a recurrent layer skips most padding as it is
JOINT_BUCKET_PRICE = 45_000  # its attention skips none, and it mostly trains as an ensemble
FEWEST_EPOCHS, MOST_EPOCHS = 4, 100
# The blocks of an update are short, middling or long. With more classes a model learns less well.
LENGTH_CLASSES = 3
GOLDEN_RATIO = (5**0.5 - 1) / 2


class Shape(NamedTuple):
    """`Shape` is what the compiled step is specialised to."""

    width: int  # most blocks in one model's update
    lanes: int  # updates of different models in one step
    lengths: tuple[int, ...]  # the buckets


def shape_of(
    corpus: Corpus,
    wiring: Wiring,
    config: Config,
    lengths: Int[np.ndarray, "form"],
    is_looped: bool,
) -> Shape:
    width = max(_width(config, routes) for routes in wiring.models)
    if config.joint and is_one_way_task(corpus, wiring):
        width = -(-width // 2)  # a joint model's `blocks` count forms, and such a row holds two
    lanes = min(len(wiring.models), max(1, (8 if is_looped else 64) // width))
    counts = padded_rows(corpus, wiring, config, lengths)
    epochs = config.epochs or _epochs(config, counts.sum() / (width * config.block_size))
    in_turn = JOINT_BUCKET_PRICE if config.joint else LOOPED_BUCKET_PRICE
    price = in_turn if is_looped else BUCKET_PRICE
    most = config.buckets if is_looped else min(config.buckets, LENGTH_CLASSES)
    return Shape(width, lanes, choose_buckets(counts * epochs, most, price))


def is_one_way_task(corpus: Corpus, wiring: Wiring) -> bool:
    return corpus.is_task and sum(route.is_scored for route in wiring.routes) == 1


def padded_rows(
    corpus: Corpus, wiring: Wiring, config: Config, lengths: Int[np.ndarray, "form"]
) -> Int[np.ndarray, "length"]:
    """Count the rows of each length, where a row is as long as the longest in its block."""
    counts = np.zeros(lengths.max() + 1, np.int64)
    longest = [lengths[corpus.pairs(route.direction)[:, :2]].max(-1) for route in wiring.routes]
    for row_lengths in [longest_in_set(corpus, lengths)] if config.joint else longest:
        np.add.at(counts, np.sort(row_lengths)[:: -config.block_size], config.block_size)
    return counts


def longest_in_set(corpus: Corpus, lengths: Int[np.ndarray, "form"]) -> Int[np.ndarray, "form"]:
    longest = np.zeros_like(lengths)
    np.maximum.at(longest, corpus.set_numbers, lengths)
    return longest[corpus.set_numbers]


def _epochs(config: Config, updates: Any) -> Any:
    """Return how many epochs of `updates` each give about `config.updates` updates."""
    wanted = np.round(config.updates / np.maximum(updates, 1))
    return wanted.clip(FEWEST_EPOCHS, MOST_EPOCHS).astype(int)


def choose_buckets(
    counts: Int[np.ndarray, "length"], most: int, price: int = BUCKET_PRICE
) -> tuple[int, ...]:
    """Return the padded lengths with the least work, given how many rows have each length."""
    lengths = np.flatnonzero(counts).tolist()
    below = np.cumsum(counts).tolist()
    # For each length, the cheapest buckets that end at it. Each round allows one bucket more.
    best: dict[int, tuple[int, tuple[int, ...]]] = {
        end: (below[end] * end, (end,)) for end in lengths
    }
    for _ in range(most - 1):
        best = {
            end: min(
                [best[end]]
                + [
                    (cost + (below[end] - below[last]) * end + price, (*ends, end))
                    for last, (cost, ends) in best.items()
                    if last < end
                ]
            )
            for end in lengths
        }
    return best[lengths[-1]][1]


def _width(config: Config, routes: Sequence[int]) -> int:
    if config.joint:
        return config.blocks
    if config.sampling == "round_robin":
        return len(routes)
    return min(config.blocks, config.direction_blocks * len(routes))


class Schedule:
    """`Schedule` draws one replica's blocks for each epoch.

    A model's blocks do not depend on what trains beside it.
    """

    def __init__(
        self, replica: Replica, wiring: Wiring, shape: Shape, lengths: Int[np.ndarray, "form"]
    ) -> None:
        config, split = replica.config, replica.split
        self.config, self.wiring, self.shape, self.lengths = config, wiring, shape, lengths
        self.identity = replica.identity
        self.corpus = split.corpus
        self.pairs = [split.pairs(route.direction, "train") for route in wiring.routes]
        self.slots = np.stack([wiring.indices(route.slots) for route in wiring.routes])
        languages = split.corpus.languages
        self.language = np.array(
            [languages.index(route.direction.target) for route in wiring.routes], np.int32
        )
        self.quotas = [self.quotas_of(routes) for routes in wiring.models]
        self.widths = [min(_width(config, routes), shape.width) for routes in wiring.models]
        self.updates = [
            -(-quotas.sum() // width) for quotas, width in zip(self.quotas, self.widths)
        ]
        wanted = _epochs(config, self.updates)
        wanted = np.full(len(wanted), config.epochs) if config.epochs else wanted
        self.epochs = np.maximum(1, np.round(config.budget * wanted)).astype(int)

    @cached_property
    def classes(self) -> tuple[int, ...]:
        """Return the greatest length in each class: short, middling and long."""
        counts = padded_rows(self.corpus, self.wiring, self.config, self.lengths)
        return choose_buckets(counts, LENGTH_CLASSES, price=0)

    def steps(self, epoch: int) -> int:
        updates = np.where(epoch < self.epochs, self.updates, 0)
        return int(max(updates.max(), -(-updates.sum() // self.shape.lanes), 1))

    def epoch(self, epoch: int, steps: int) -> Block:
        """Return blocks as `[step, block]`, with empty steps up to `steps`."""
        table = self.empty((steps, self.shape.lanes, self.shape.width))
        # Models fill one lane after another. None has more updates than a lane has steps, so
        # none is in two lanes at once.
        first, length = 0, self.steps(epoch)
        for model, updates in enumerate(self.updates):
            if updates and epoch < self.epochs[model]:
                lane, step = np.divmod(np.arange(first, first + updates), length)
                order = np.argsort(step)
                blocks, update, column = self.draw(model, epoch)
                for field, values in zip(*map(jax.tree.leaves, (table, blocks)), strict=True):
                    field[step[order][update], lane[order][update], column] = values
                first += updates
        return jax.tree.map(lambda x: x.reshape(steps, -1, *x.shape[3:]), table)

    def quotas_of(self, routes: Sequence[int]) -> Int[np.ndarray, "route"]:
        """Return how many blocks each of a model's routes gets in an epoch, and 0 if it is empty.

        The largest gets one pass, and the others get their share of that, to a power.
        """
        powers = {"proportional": 1, "round_robin": 0, "temperature": self.config.temperature}
        power = powers[self.config.sampling]
        sizes = np.array([-(-len(self.pairs[route]) // self.config.block_size) for route in routes])
        largest = max(sizes.max(), 1)
        return np.where(sizes > 0, np.round(largest * (sizes / largest) ** power), 0).astype(int)

    def draw(self, model: int, epoch: int) -> tuple[Block, np.ndarray, np.ndarray]:
        """Return a model's blocks for an epoch, with each one's update and its place in that."""
        routes, quotas = self.wiring.models[model], self.quotas[model]
        rng = rng_for("order", *self.identity, epoch, self.wiring.routes[routes[0]].direction)
        rows = np.concatenate(
            [self._cut(route, quota, rng) for route, quota in zip(routes, quotas) if quota]
        )
        route = np.repeat(routes, quotas)
        longest = np.where(rows == NO_FORM, 0, self.lengths[rows]).max((1, 2))
        if self.config.sampling == "round_robin" and not self.config.joint:
            column, update = np.divmod(np.arange(len(rows)), quotas.max())
        else:
            update, column = self.group(longest, self.widths[model], epoch, rng)
        blocks = Block(
            bucket=1 + np.searchsorted(self.shape.lengths, longest),
            model=model,
            slots=self.slots[route],
            language=self.language[route],
            source=rows[..., 0],
            target=rows[..., 1],
            noise=rng.integers(2**32, size=len(rows)),
            progress=self.progress(model, epoch, update),
            weight=self.weights(rows[..., 1], update),
        )
        return blocks, update, column

    def group(
        self, longest: Int[np.ndarray, "block"], width: int, epoch: int, rng: np.random.Generator
    ) -> tuple[Int[np.ndarray, "block"], Int[np.ndarray, "block"]]:
        """Return each block's update, and its place there.

        An update takes blocks of one class. Long and short updates alternate evenly, in an order
        that every seed shares, so that the replicas at a step are of like length too.
        """
        shuffled = rng.permutation(len(longest))
        longest_first = np.lexsort((shuffled, -np.searchsorted(self.classes, longest)))
        rank, column = np.divmod(np.argsort(longest_first), width)
        turns = rng_for("lengths", epoch).random() + GOLDEN_RATIO * np.arange(rank.max() + 1)
        return np.argsort(turns % 1)[rank], column

    def weights(
        self, targets: Int[np.ndarray, "block row"], update: Int[np.ndarray, "block"]
    ) -> Float[np.ndarray, "block"] | float:
        """Return the mean length of the targets in each block's update, over that in the epoch.

        Without it, sorting blocks into updates would make a short word's phones count for more.
        """
        if self.config.sampling == "round_robin" or self.shape.width == 1:
            return 1.0
        is_row = targets != NO_FORM
        tokens = np.bincount(update, np.where(is_row, self.lengths[targets], 0).sum(1))
        rows = np.bincount(update, is_row.sum(1))
        return tokens[update] / np.maximum(rows[update], 1) * (rows.sum() / tokens.sum())

    def _cut(
        self, route: int, quota: int, rng: np.random.Generator
    ) -> Int[np.ndarray, "block row 2"]:
        """Return blocks of rows of like length, from as many passes over a direction as needed."""
        pairs, size = self.pairs[route], self.config.block_size
        per_pass = -(-len(pairs) // size)
        passes = -(-quota // per_pass)
        longest_first = np.argsort(rng.random((passes, len(pairs))) - self.lengths[pairs].max(-1))
        rows = np.full((passes, per_pass * size, 2), NO_FORM, np.int32)
        rows[:, : len(pairs)] = pairs[longest_first]
        order = np.argsort(rng.random((passes, per_pass))) + per_pass * np.arange(passes)[:, None]
        return rows.reshape(-1, size, 2)[order.ravel()[:quota]]

    def progress(
        self, model: int, epoch: int, update: Int[np.ndarray, "block"]
    ) -> Float[np.ndarray, "block"]:
        return (epoch + (update + 0.5) / self.updates[model]) / self.epochs[model]

    def empty(self, shape: tuple[int, ...]) -> Block:
        rows = (*shape, self.config.block_size)
        return Block(
            bucket=np.zeros(shape, np.int32),
            model=np.zeros(shape, np.int32),
            slots=np.zeros((*shape, self.slots.shape[1]), np.int32),
            language=np.zeros(shape, np.int32),
            source=np.full(rows, NO_FORM, np.int32),
            target=np.full(rows, NO_FORM, np.int32),
            noise=np.zeros(shape, np.uint32),
            progress=np.zeros(shape, np.float32),
            weight=np.ones(shape, np.float32),
        )
