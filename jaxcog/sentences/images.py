"""Read image features from `.npy` files, with a row for each line of text, as they are needed."""

import re
from pathlib import Path

import numpy as np
from jaxtyping import Float

from jaxcog.config import Config
from jaxcog.data.corpus import Corpus, Form
from jaxcog.data.extras import Extra, load_array
from jaxcog.exceptions import JaxcogError, some
from jaxcog.sentences.texts import place_of


def read_features(path: Path, lines: int | None = None) -> Float[np.ndarray, "line region feature"]:
    array = _by_region(load_array(path), str(path))
    if lines is not None and len(array) != lines:
        raise JaxcogError(f"{path} has {len(array)} images, but its text has {lines} lines.")
    return array


def _by_region(array: np.ndarray, name: str) -> Float[np.ndarray, "line region feature"]:
    if array.dtype.kind != "f" or not 2 <= array.ndim <= 4:
        raise JaxcogError(f"{name} must hold floats: a vector or a map for each image.")
    if array.ndim == 4 and array.shape[1] != array.shape[2]:  # channels first, as PyTorch has them
        return array.reshape(*array.shape[:2], -1).swapaxes(1, 2)
    return array.reshape(len(array), -1, array.shape[-1])


class Images(Extra):
    """`Images` is each sentence's picture, as `[region, feature]`. A pooled vector is one region.

    For the text `train`, the file is `train.npy` or such as `train-resnet50-avgpool.npy`.
    """

    def __init__(self, corpus: Corpus, config: Config) -> None:
        folder, places = Path(config.images), sorted(place_of(form.set) for form in corpus.forms)
        lengths = {text: line + 1 for text, line in places}
        self.arrays = {text: read_features(_file(folder, text), n) for text, n in lengths.items()}
        if len(shapes := {array.shape[1:] for array in self.arrays.values()}) > 1:
            raise JaxcogError(f"The features in {folder} differ in shape: {some(shapes)}.")
        (self.shape,) = shapes

    def __call__(self, form: Form) -> Float[np.ndarray, "region feature"]:
        text, line = place_of(form.set)
        return self.arrays[text][line]

    @classmethod
    def example(cls, config: Config) -> tuple[Config, np.ndarray]:
        return config.replace(image_width=5), np.arange(20, dtype=np.float32).reshape(4, 5) % 7

    @classmethod
    def load(cls, path: Path, words: int) -> Float[np.ndarray, "line region feature"]:
        return read_features(path, words)

    @classmethod
    def given(cls, rows: np.ndarray) -> Float[np.ndarray, "line region feature"]:
        return _by_region(rows, "The array of images")

    @classmethod
    def check(cls, name: str, array: np.ndarray | None, config: Config) -> None:
        if array is None or array.shape[-1] != config.image_width:
            raise JaxcogError(
                f"This model needs an image of {config.image_width} features for each sentence. "
                "Give predict --images FILE.npy."
            )


class TrainingImages(Images):
    """`TrainingImages` holds pictures for a model that learns from them, and translates without."""

    is_needed_to_predict = False


def _file(folder: Path, text: str) -> Path:
    found = [p for p in sorted(folder.glob("*.npy")) if re.match(rf"{text}[-.]", p.name)]
    if len(found) != 1:
        raise JaxcogError(
            f"{folder} must hold one file of features for {text}, such as {text}.npy, and has "
            f"{some(path.name for path in found) or 'none'}."
        )
    return found[0]
