"""Draw a joint model's blocks: whole cognate sets, with each form predicted from the rest.

An epoch so costs as much as there are forms, however many pairs they make.
"""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Bool, Int

from jaxcog.data.selection import is_task
from jaxcog.data.splits import rng_for
from jaxcog.engine.setups import Wiring
from jaxcog.engine.train.blocks import NO_FORM, Block
from jaxcog.engine.train.replica import Replica
from jaxcog.engine.train.schedule import Schedule, Shape, longest_in_set

FORMS_TO_A_COPY = 10  # a word without cognates can only be copied, which is soon learnt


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
        self.language_of = np.array([corpus.languages.index(f.language) for f in corpus.forms])
        # In G2P and inflection the source is only read. Learning to copy it would be wasted work.
        targets = {route.direction.target for route in wiring.routes if route.is_scored}
        self.is_written = np.array([n in targets or not is_task(corpus) for n in corpus.languages])
        super().__init__(replica, wiring, shape, lengths)

    def quotas_of(self, routes: Sequence[int]) -> Int[np.ndarray, "1"]:
        return np.array([-(-(len(self.forms) + self.copied) // self.config.block_size)])

    def draw(self, model: int, epoch: int) -> tuple[Block, np.ndarray, np.ndarray]:
        """Lay sets of like length end to end.

        Where a block's end cuts one, that is more masking.
        """
        rng, count = rng_for("order", *self.identity, epoch), self.quotas[0].sum()
        copied = rng.choice(self.lone, self.copied, replace=False)
        forms = rng.permutation(np.concatenate([self.forms, copied]))
        place = rng.random(len(self.sets))[self.sets[forms]] - self.longest[forms]
        rows = np.full((count, self.config.block_size), NO_FORM, np.int32)
        rows.ravel()[: len(forms)] = forms[np.argsort(place, kind="stable")]
        longest = np.where(rows == NO_FORM, 0, self.lengths[rows]).max(1)
        update, column = self.group(longest, self.shape.width, epoch, rng)
        written = np.where(self.is_written[self.language_of[rows]], rows, NO_FORM)
        blocks = Block(
            bucket=1 + np.searchsorted(self.shape.lengths, longest),
            model=model,
            slots=self.slots[0],
            language=self.language_of[rows],
            source=rows,
            target=written,
            noise=rng.integers(2**32, size=count),
            progress=self.progress(model, epoch, update),
            weight=self.weights(written, update),
            reads=self._reads(rows),
        )
        return blocks, update, column

    def _reads(self, rows: Int[np.ndarray, "block row"]) -> Bool[np.ndarray, "block row row"]:
        """Return which rows each row of a block reads.

        A target reads the sources of its training pairs. One that has none copies itself.
        """
        sets = self.sets[rows]
        is_pair = sets[:, None] == sets[..., None]
        block, target, source = np.nonzero(is_pair)
        pairs = rows[block, source] * self.base + rows[block, target]
        is_pair[is_pair] = self.known.take(np.searchsorted(self.known, pairs), mode="clip") == pairs
        is_self = np.eye(rows.shape[1], dtype=bool)
        others = is_pair & ~is_self
        return others | (is_self & ~others.any(-1, keepdims=True))

    def empty(self, shape: tuple[int, ...]) -> Block:
        size = self.config.block_size
        language, reads = np.zeros((*shape, size), np.int32), np.zeros((*shape, size, size), bool)
        return super().empty(shape)._replace(language=language, reads=reads)
