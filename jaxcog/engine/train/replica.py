"""A replica is one set of banks in a program, and this module also gives its rows of history."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Int

from jaxcog.config import Config
from jaxcog.data.lexicon import Lexicon
from jaxcog.data.splits import Split
from jaxcog.engine.setups import Wiring
from jaxcog.engine.train.selection import EpochRecord
from jaxcog.results import Epoch, with_columns


class Replica(NamedTuple):
    """`Replica` is a seed, a fold, an ensemble member and a sweep point."""

    config: Config
    seed: int
    member: int
    split: Split
    lexicon: Lexicon
    fold: int = 0

    @property
    def identity(self) -> tuple[int, ...]:
        """Return what its randomness comes from. The points of a sweep share theirs."""
        return (
            (self.seed, self.member, self.fold) if self.config.folds else (self.seed, self.member)
        )

    def history(
        self,
        wiring: Wiring,
        terms: Sequence[str],
        records: EpochRecord,
        best_epoch: Int[np.ndarray, "model"],
        first: int = 1,
    ) -> list[Epoch]:
        """Return rows for some epochs, whose `records` are `[epoch, model]`."""
        fold = {"fold": self.fold} if self.config.folds else {}
        accuracy = [] if records.dev_accuracy is None else ["dev_accuracy"]
        row = with_columns(Epoch, *fold, *(f"{name}_loss" for name in terms), *accuracy)
        figures, rows = np.array(jax.tree.leaves(records)).T.tolist(), []
        for model, epochs in enumerate(figures):
            owner = self.seed, self.member, wiring.model_name(model)
            for epoch, (loss, bleu, edits, *rest) in enumerate(epochs, first):
                if not math.isnan(loss):
                    is_best = int(epoch == best_epoch[model])
                    rows.append(
                        row(*owner, epoch, loss, bleu, edits, is_best, *fold.values(), *rest)
                    )
        return rows
