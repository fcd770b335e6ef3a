"""Retrieve the caption of the nearest training image, as AFRL and Ohio State did."""

from pathlib import Path

import numpy as np

from jaxcog.config import Config
from jaxcog.exceptions import JaxcogError
from jaxcog.loading import read_corpus
from jaxcog.reading.read import Data
from jaxcog.sentences.images import Images, read_features


def retrieve(pictures: Path, data: Data, folder: Path, language: str) -> list[str]:
    """Return a caption from `data` for each of `pictures`. `folder` has the data's features."""
    from sklearn.neighbors import NearestNeighbors

    config = Config(languages=(language,), images=str(folder))
    corpus = read_corpus(data, config)
    images, asked = Images(corpus, config), read_features(pictures)
    if asked.shape[-1] != images.shape[-1]:
        raise JaxcogError(
            f"These images have {asked.shape[-1]} features, and not {images.shape[-1]}."
        )
    forms = [form for form in corpus.forms if form.part == "train"]
    known = np.array([images(form).mean(0, dtype=np.float32) for form in forms])
    search = NearestNeighbors(n_neighbors=1, metric="cosine").fit(known)
    nearest = search.kneighbors(asked.mean(1, dtype=np.float32), return_distance=False)
    return [" ".join(forms[index].phones) for index in nearest[:, 0]]
