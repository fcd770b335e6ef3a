"""Image features in `.npy` files, one row for each line of text. They stay on disk until used."""

import re
from pathlib import Path

import numpy as np
from jaxtyping import Float, Int

from jaxcog.data.corpus import Corpus
from jaxcog.data.formats.sentences import place_of
from jaxcog.errors import JaxcogError, some

Image = Float[np.ndarray, "region feature"]  # a pooled vector is one region


def read_features(path: Path, lines: int | None = None) -> Float[np.ndarray, "line region feature"]:
    try:
        array = np.load(path, mmap_mode="r")
    except (OSError, ValueError, EOFError) as error:
        raise JaxcogError(f"{path} is not a readable .npy file of numbers ({error}).") from None
    if not isinstance(array, np.ndarray) or array.dtype.kind != "f" or not 2 <= array.ndim <= 4:
        raise JaxcogError(f"{path} must hold floats: a vector or a map for each image.")
    if lines is not None and len(array) != lines:
        raise JaxcogError(f"{path} has {len(array)} images, but its text has {lines} lines.")
    if array.ndim == 4 and array.shape[1] != array.shape[2]:  # channels first, as PyTorch has them
        return array.reshape(*array.shape[:2], -1).swapaxes(1, 2)
    return array.reshape(len(array), -1, array.shape[-1])


class Images:
    """For the text `train`, the file is `train.npy` or such as `train-resnet50-avgpool.npy`."""

    def __init__(self, folder: Path, corpus: Corpus) -> None:
        self.places = [place_of(form.set) for form in corpus.forms]
        lengths = {text: line + 1 for text, line in sorted(self.places)}
        self.arrays = {text: read_features(_file(folder, text), n) for text, n in lengths.items()}
        if len(shapes := {array.shape[1:] for array in self.arrays.values()}) > 1:
            raise JaxcogError(f"The features in {folder} differ in shape: {some(shapes)}.")
        (self.shape,) = shapes

    def __getitem__(self, name: str) -> Image:
        text, line = place_of(name)
        return self.arrays[text][line]

    def of(self, forms: Int[np.ndarray, "*row"]) -> Float[np.ndarray, "*row region feature"]:
        """Zeros for a form of -1."""
        found = np.zeros((*forms.shape, *self.shape), np.float32)
        for index in zip(*np.nonzero(forms >= 0)):
            text, line = self.places[forms[index]]
            found[index] = self.arrays[text][line]
        return found


def _file(folder: Path, text: str) -> Path:
    found = [p for p in sorted(folder.glob("*.npy")) if re.match(rf"{text}[-.]", p.name)]
    if len(found) != 1:
        raise JaxcogError(
            f"{folder} must hold one file of features for {text}, such as {text}.npy, and has "
            f"{some(path.name for path in found) or 'none'}."
        )
    return found[0]
