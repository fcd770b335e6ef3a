"""A source word may carry extra arrays beside its phones, such as a gloss's vector."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from jaxtyping import Int, Shaped

from jaxcog.config import Config
from jaxcog.data.corpus import Corpus, Form
from jaxcog.exceptions import JaxcogError, some

WordExtras = Mapping[str, np.ndarray]  # one word's arrays, by name
NO_EXTRAS: WordExtras = {}


class Extra:
    """`Extra` is one more input for each source word. A model lists its own in `Model.extras`.

    A subclass needs only `__call__`, whose arrays must all have one shape:

    >>> class IsVerb(Extra):
    ...     def __call__(self, form):
    ...         return np.float32([form.gloss.startswith("to ")])
    """

    # Where this is false, the model gets the array in training alone.
    is_needed_to_predict: ClassVar[bool] = True

    def __init__(self, corpus: Corpus, config: Config) -> None:
        self.corpus, self.config = corpus, config

    def __call__(self, form: Form) -> np.ndarray:
        """Return the array of one of the corpus's forms."""
        raise NotImplementedError

    @classmethod
    def example(cls, config: Config) -> tuple[Config, np.ndarray]:
        """Return an array for `jaxcog check`, which has no data, and a config that it fits."""
        form = Form("language", ("a",), "set", "gloss")
        return config, np.asarray(cls(Corpus((form.language,), (form,)), config)(form))

    @classmethod
    def load(cls, path: Path, words: int) -> Shaped[np.ndarray, "word ..."]:
        """Read the arrays of some words to predict from an .npy file."""
        return load_array(path)

    @classmethod
    def given(cls, rows: np.ndarray) -> Shaped[np.ndarray, "word ..."]:
        """Take the arrays of some words to predict from memory, as `load` does from a file."""
        return rows

    @classmethod
    def check(cls, name: str, array: np.ndarray | None, config: Config) -> None:
        """Raise if a word to predict has no array. An override may ask more of it."""
        if array is None:
            raise JaxcogError(
                f"This model needs the extra input {name!r} for each word. Give predict "
                f"--extra {name}=FILE.npy, with a row for each word."
            )


def load_array(path: Path) -> np.ndarray:
    """Open an .npy file, which stays on the disk until it is used."""
    try:
        array = np.load(path, mmap_mode="r")
    except (OSError, ValueError, EOFError) as error:
        raise JaxcogError(f"{path} is not a readable .npy file of numbers ({error}).") from None
    if not isinstance(array, np.ndarray) or not array.ndim:
        raise JaxcogError(f"{path} must hold one array, with a row for each word.")
    return array


class Extras:
    """`Extras` holds the extra arrays of a corpus's forms. It is false if there are none."""

    def __init__(self, kinds: Mapping[str, type[Extra]], corpus: Corpus, config: Config) -> None:
        self.corpus = corpus
        self.readers = {name: kind(corpus, config) for name, kind in kinds.items()}

    def __bool__(self) -> bool:
        return bool(self.readers)

    @property
    def size(self) -> int:
        """Count the numbers that one form carries."""
        return sum(np.size(reader(self.corpus.forms[0])) for reader in self.readers.values())

    def to_predict(self, form: Form) -> WordExtras:
        """Return the arrays that a model gets when it predicts from a form."""
        readers = self.readers.items()
        return {name: reader(form) for name, reader in readers if reader.is_needed_to_predict}

    def check_shapes(self, word: WordExtras) -> None:
        """Raise unless a word's arrays are shaped like those of the corpus's forms."""
        for name, array in word.items():
            if array.shape != (shape := np.shape(self.readers[name](self.corpus.forms[0]))):
                raise JaxcogError(
                    f"Each row of the extra input {name!r} must have the shape {shape}, not "
                    f"{array.shape}."
                )

    def to_train(self, forms: Int[np.ndarray, "*row"]) -> dict[str, Shaped[np.ndarray, "..."]]:
        """Return the arrays of forms that are given by number. A negative number gets zeros."""
        stacked = {}
        for name, reader in self.readers.items():
            stacked[name] = rows = _zeros(forms.shape, reader(self.corpus.forms[0]))
            for index in zip(*np.nonzero(forms >= 0)):
                rows[index] = reader(self.corpus.forms[forms[index]])
        return stacked


def refuse_extras(kinds: Mapping[str, type[Extra]], command: str) -> None:
    """Raise if a model needs extra inputs to predict, for a command that has none to give."""
    if names := [name for name, kind in kinds.items() if kind.is_needed_to_predict]:
        raise JaxcogError(
            f"This model needs {some(names)} for each word, and {command} cannot give extra inputs."
        )


def extras_by_word(
    kinds: Mapping[str, type[Extra]], given: Mapping[str, Any], words: int
) -> list[WordExtras]:
    """Divide what a user gives for some words: an array or an .npy file for each extra input."""
    if unread := given.keys() - kinds.keys():
        raise JaxcogError(
            f"This model reads no input called {some(sorted(unread))} when it predicts. It reads: "
            f"{some(kinds) or 'none'}."
        )
    arrays = {
        name: kinds[name].load(Path(rows), words)
        if isinstance(rows, str | Path)
        else kinds[name].given(_stacked(name, rows))
        for name, rows in given.items()
        if name in kinds
    }
    for name, rows in arrays.items():
        if len(rows) != words:
            raise JaxcogError(f"The extra input {name!r} has {len(rows)} rows for {words} words.")
    return [{name: np.asarray(rows[i]) for name, rows in arrays.items()} for i in range(words)]


def _stacked(name: str, rows: Any) -> np.ndarray:
    try:
        return np.atleast_1d(rows)
    except ValueError:
        raise JaxcogError(f"The rows of the extra input {name!r} differ in shape.") from None


def stack_extras(
    words: Sequence[WordExtras], rows: int
) -> dict[str, Shaped[np.ndarray, "row ..."]]:
    """Stack some words' arrays by name, with rows of zeros up to `rows`."""
    stacked = {name: _zeros((rows,), array) for name, array in words[0].items()}
    for name, arrays in stacked.items():
        arrays[: len(words)] = [word[name] for word in words]
    return stacked


def _zeros(rows: tuple[int, ...], example: np.ndarray) -> np.ndarray:
    is_integer = np.asarray(example).dtype.kind in "iu"
    return np.zeros((*rows, *np.shape(example)), np.int32 if is_integer else np.float32)
