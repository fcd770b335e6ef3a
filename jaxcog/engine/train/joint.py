"""Draw a joint model's blocks: whole cognate sets, with each form predicted from the rest.

An epoch so costs as much as there are forms, however many pairs they make.
"""

from collections.abc import Sequence
from functools import cache
from itertools import islice, repeat

import numpy as np
from jaxtyping import Bool, Int

from jaxcog.data.splits import rng_for
from jaxcog.engine.setups import Wiring
from jaxcog.engine.train.blocks import NO_FORM, Block
from jaxcog.engine.train.replica import Replica
from jaxcog.engine.train.schedule import Schedule, Shape, longest_in_set

FORMS_TO_A_COPY = 10  # a word without cognates can only be copied, which is soon learnt
# A row attends to all of its group, so groups are as small as can hold this share of forms' sets.
IN_WHOLE_SETS = 0.95
LOOKAHEAD = 24  # sets, among which one is sought to fill a group


class JointSchedule(Schedule):
    def __init__(
        self, replica: Replica, wiring: Wiring, shape: Shape, lengths: Int[np.ndarray, "form"]
    ) -> None:
        split, corpus = replica.split, replica.split.corpus
        pairs = np.concatenate([split.pairs(route.direction, "train") for route in wiring.routes])
        self.forms = np.unique(pairs[pairs[:, 0] != pairs[:, 1]])
        self.lone = np.setdiff1d(pairs, self.forms)
        self.copied = min(len(self.lone), len(self.forms) // FORMS_TO_A_COPY or len(self.lone))
        self.base = np.int64(len(lengths) + 1)
        self.known = np.unique(pairs[:, 0] * self.base + pairs[:, 1])
        self.sets, self.longest = corpus.set_numbers, longest_in_set(corpus, lengths)
        config = replica.config
        self.group_size = group_size(self.sets, config.block_size, config.group_size)
        self.language_of = np.array([corpus.languages.index(f.language) for f in corpus.forms])
        super().__init__(replica, wiring, shape, lengths)

    def quotas_of(self, routes: Sequence[int]) -> Int[np.ndarray, "1"]:
        return np.array([-(-(len(self.forms) + self.copied) // self.config.block_size)])

    def draw(self, model: int, epoch: int) -> tuple[Block, np.ndarray, np.ndarray]:
        """Lay sets of like length end to end.

        Where a group's end cuts one, that is more masking.
        """
        rng, count = rng_for("order", *self.identity, epoch), self.quotas[0].sum()
        copied = rng.choice(self.lone, self.copied, replace=False)
        forms = rng.permutation(np.concatenate([self.forms, copied]))
        place = rng.random(len(self.sets))[self.sets[forms]] - self.longest[forms]
        rows = np.full((count, self.config.block_size), NO_FORM, np.int32)
        _, sets, sizes = np.unique(place, return_inverse=True, return_counts=True)
        turns = np.argsort(packing_order(sizes.tolist(), self.group_size))
        rows.ravel()[: len(forms)] = forms[np.argsort(turns[sets], kind="stable")]
        longest = np.where(rows == NO_FORM, 0, self.lengths[rows]).max(1)
        update, column = self.group(longest, self.shape.width, epoch, rng)
        blocks = Block(
            bucket=1 + np.searchsorted(self.shape.lengths, longest),
            model=model,
            slots=self.slots[0],
            language=self.language_of[rows],
            source=rows,
            target=rows,
            noise=rng.integers(2**32, size=count),
            progress=self.progress(model, epoch, update),
            weight=self.weights(rows, update),
            reads=self._reads(rows.reshape(-1, self.group_size)).reshape(*rows.shape, -1),
        )
        return blocks, update, column

    def _reads(self, rows: Int[np.ndarray, "group row"]) -> Bool[np.ndarray, "group row row"]:
        """Return which rows of its group each row reads.

        A target reads the sources of its training pairs. One that has none copies itself.
        """
        sets = self.sets[rows]
        is_pair = sets[:, None] == sets[..., None]
        group, target, source = np.nonzero(is_pair)
        pairs = rows[group, source] * self.base + rows[group, target]
        is_pair[is_pair] = self.known.take(np.searchsorted(self.known, pairs), mode="clip") == pairs
        is_self = np.eye(rows.shape[1], dtype=bool)
        others = is_pair & ~is_self
        return others | (is_self & ~others.any(-1, keepdims=True))

    def empty(self, shape: tuple[int, ...]) -> Block:
        rows = *shape, self.config.block_size
        language, reads = np.zeros(rows, np.int32), np.zeros((*rows, self.group_size), bool)
        return super().empty(shape)._replace(language=language, reads=reads)


class TaskSchedule(Schedule):
    """In G2P and inflection a word has one source, so a joint model's row is a plain pair too."""

    def quotas_of(self, routes: Sequence[int]) -> Int[np.ndarray, "route"]:
        """Give the scored direction one pass. Learning to copy would be wasted work."""
        rows = np.array([len(self.pairs[i]) * self.wiring.routes[i].is_scored for i in routes])
        return -(-rows // self.config.block_size)


def group_size(sets: Int[np.ndarray, "form"], block_size: int, most: int = 0) -> int:
    """Return how many neighbouring rows of a block can read each other. It divides the block."""
    wanted = min(np.quantile(np.bincount(sets)[sets], IN_WHOLE_SETS), most or np.inf)
    wanted = min(max(wanted, 2 * bool(most)), block_size)  # a row alone could only copy itself
    return next(n for n in range(1, block_size + 1) if n >= wanted and block_size % n == 0)


def packing_order(sizes: list[int], group_size: int) -> list[int]:
    """Return the sets' indices nearly in order, but so that the end of a group seldom cuts one."""
    upcoming, order, used = iter(range(len(sizes))), [], 0
    waiting = list(islice(upcoming, LOOKAHEAD))

    @cache
    def misfit(used: int, size: int) -> tuple[bool, bool, int]:
        left = group_size - used - size
        # A row that is left alone, at a group's end or at the next one's start, has none to read.
        is_lone = left % group_size == 1 or (left < 0 and -left % group_size == 1)
        return is_lone, left < 0 and size <= group_size, left % group_size

    while waiting:
        first = sizes[waiting[0]]
        is_plain = (used == 0 and first <= group_size) or used + first == group_size
        misfits = map(misfit, repeat(used), map(sizes.__getitem__, waiting))
        order.append(chosen := waiting[0] if is_plain else min(zip(misfits, waiting))[1])
        used = (used + sizes[chosen]) % group_size
        waiting.remove(chosen)
        waiting.extend(islice(upcoming, 1))
    return order
