"""Keep the answers of a SIGTYP 2022 test file out of training.

Such a file has a row for each word of a cognate set, so each answer stands in the set's other rows.
"""

import os
from pathlib import Path

from jaxcog.config import Config
from jaxcog.data.corpus import Corpus
from jaxcog.data.overlap import has_trained_on
from jaxcog.data.splits import Split
from jaxcog.exceptions import JaxcogError, some
from jaxcog.reading.read import Data


def training_file(test: Path, train: Data) -> Data:
    """Return the data to learn from: `train`, or else the file that belongs to the test file."""
    if train is not None and not (isinstance(train, str | os.PathLike) and Path(train).is_dir()):
        return train
    folder = test.parent if train is None else Path(train)  # type: ignore[arg-type]
    name = test.name.replace("test", "training", 1)
    if name != test.name and (folder / name).is_file():
        return folder / name
    if train is not None and not any(folder.glob("training-*.tsv")):
        return train
    raise JaxcogError(
        f"{test} is a SIGTYP test file, with each answer in another row, and {folder} has no "
        "training file of the same share. Name the one that belongs to it with --train FILE."
    )


def check_unseen(test: Corpus, name: str, split: Split, config: Config) -> None:
    """Raise if a model's training data has some of the test file's cognate sets.

    Two sets may have the same words, so a set counts only if its id is in that data too.
    """
    known = {form.set.rpartition("-")[0] or form.set for form in split.corpus.forms}
    seen = {
        test.forms[source].set.rpartition("-")[0]
        for direction, is_trained in has_trained_on(split, config, test).items()
        if not direction.is_diagonal
        for source in test.pairs(direction)[is_trained, 0]
    }
    if leaked := sorted(seen & known):
        raise JaxcogError(
            f"The model's training data has {len(leaked)} of the cognate sets that {name} tests: "
            f"{some(leaked, 3)}. Learn from the training file that belongs to it."
        )
