"""Does an encoder arrange single phones by language, vowel pole, manner or place?"""

from collections import Counter
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE
from sklearn.metrics import pairwise_distances

from jaxcog.analysis.probes.encoders import encoders_of, predictor_of
from jaxcog.analysis.rows import Measure, Probed
from jaxcog.data import phonology
from jaxcog.data.splits import rng_for
from jaxcog.data.vocabulary import END
from jaxcog.exceptions import JaxcogError
from jaxcog.models.layers.dropout import Dropout
from jaxcog.predicting.run import Run

CLASSES = {"vowel pole": phonology.vowel_pole, "manner": phonology.manner, "place": phonology.place}
COLOURINGS = ("language", *CLASSES)
FEWEST_USES = 3  # a rarer phone has barely been trained


def agreement(
    points: Float[np.ndarray, "point hidden"], labels: Sequence[str | None], phones: Sequence[str]
) -> tuple[float, float] | None:
    """Return how often a point's nearest neighbour has its label, and the chance of that.

    The same letter in another language or length is no neighbour: it would agree for free.
    """
    kept = np.flatnonzero([label is not None for label in labels])
    classes, letters = np.array(labels)[kept], np.array([phone[0] for phone in phones])[kept]
    if len(set(classes)) < 2 or len(set(letters)) < 2:
        return None
    is_other, is_alike = letters[:, None] != letters[None], classes[:, None] == classes[None]
    nearest = np.where(is_other, pairwise_distances(points[kept]), np.inf).argmin(1)
    chance = ((is_alike & is_other).sum(1) / is_other.sum(1)).mean()
    return 100 * float((classes[nearest] == classes).mean()), 100 * float(chance)


def probe(run: Run) -> Probed:
    encoders, network = encoders_of(run), predictor_of(run).network

    def encode(embedding: Array, encoder: Array, token: Int[Array, ""]) -> Float[Array, "hidden"]:
        unused = jnp.zeros(network.sizes["decoder"])
        parts = {
            "source_embedding": embedding,
            "encoder": encoder,
            "target_embedding": embedding,
            "decoder": unused,
        }
        bound = network.bind(parts)
        return bound.model.encode(bound.source(jnp.array([token, END]), token), Dropout()).states[0]

    tokens = jnp.arange(network.shapes["embedding"]["table"][0])
    of_language = jax.vmap(encode, (None, None, 0))
    encode_all = jax.jit(jax.vmap(lambda table, weights: of_language(table, weights, tokens)))
    measures: list[Measure] = []
    plotted: list[dict] = []
    for seed, encoder_of in encoders.items():
        languages = list(encoder_of)
        uses = {
            name: Counter(phone for word in run.corpus.words(name) for phone in word)
            for name in encoder_of
        }
        index = [
            (row, encoder_of[name].vocabulary.ids[phone], name, phone)
            for row, name in enumerate(languages)
            for phone, count in sorted(uses[name].items())
            if count >= FEWEST_USES and phone in encoder_of[name].vocabulary.ids
        ]
        if len(index) < 5:
            raise JaxcogError(
                f"The phones probe needs 5 phones or more that occur {FEWEST_USES} times."
            )
        rows, columns, names, phones = map(list, zip(*index))
        labels = {"language": names} | {
            key: list(map(classify, phones)) for key, classify in CLASSES.items()
        }
        trained = [
            np.stack([getattr(encoder_of[name], part) for name in encoder_of])
            for part in ("embedding", "weights")
        ]
        rng = rng_for("untrained", seed)
        # As the run began: with an encoder for each language, or with one for all.
        numbers = rng.integers(2**32, size=len(encoder_of) if run.config.start == "apart" else 1)
        fresh = [network.init(np.uint32(n))["encoder"] for n in np.resize(numbers, len(encoder_of))]
        untrained = [rng.normal(size=trained[0].shape).astype(np.float32), np.stack(fresh)]
        points, random = (
            np.asarray(encode_all(*weights))[rows, columns] for weights in (trained, untrained)
        )
        for colouring, own_labels in labels.items():
            if (found := agreement(points, own_labels, phones)) and (
                control := agreement(random, own_labels, phones)
            ):
                values = {"trained": found[0], "untrained": control[0], "chance": found[1]}
                measures += [Measure(row, colouring, seed, value) for row, value in values.items()]
        plotted = plotted or _projected(points, phones, labels)
    return Probed(
        "How often a phone's nearest neighbour, among other phones, is of its class (%).",
        measures,
        plotted,
        {key: sum(point[key] is not None for point in plotted) for key in COLOURINGS},
    )


def _projected(
    points: Float[np.ndarray, "point hidden"], phones: list[str], labels: dict[str, list]
) -> list[dict]:
    points = np.pad(points, ((0, 0), (0, max(0, 3 - points.shape[1]))))
    pca = PCA(3, random_state=0).fit_transform(points).astype(float).round(4).tolist()
    tsne = (
        TSNE(perplexity=min(20, (len(points) - 1) / 3), random_state=0)
        .fit_transform(points)
        .astype(float)
        .round(3)
        .tolist()
    )
    return [
        {"phone": phone, "pca": pca[i], "tsne": tsne[i]}
        | {key: values[i] for key, values in labels.items()}
        for i, phone in enumerate(phones)
    ]
