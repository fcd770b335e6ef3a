"""The caption of the nearest training image, as AFRL and Ohio State retrieved it."""

import numpy as np
from jaxtyping import Float

from jaxcog.data.corpus import Corpus
from jaxcog.data.images import Images
from jaxcog.errors import JaxcogError


def retrieve(
    corpus: Corpus, images: Images, language: str, asked: Float[np.ndarray, "line region feature"]
) -> list[str]:
    from sklearn.neighbors import NearestNeighbors

    if asked.shape[-1] != images.shape[-1]:
        raise JaxcogError(
            f"These images have {asked.shape[-1]} features, and not {images.shape[-1]}."
        )
    forms = [form for form in corpus.forms if (form.language, form.part) == (language, "train")]
    known = np.array([images[form.set].mean(0, dtype=np.float32) for form in forms])
    search = NearestNeighbors(n_neighbors=1, metric="cosine").fit(known)
    nearest = search.kneighbors(asked.mean(1, dtype=np.float32), return_distance=False)
    return [" ".join(forms[index].phones) for index in nearest[:, 0]]
