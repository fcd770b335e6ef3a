"""Draw the first weights by their names, so a slot starts the same whatever else is in the bank."""

from collections.abc import Sequence
from functools import cache

import jax
import numpy as np
from jaxtyping import Float

from jaxcog.config import Config
from jaxcog.data.lexicon import Lexicon
from jaxcog.data.phonology import traits
from jaxcog.data.splits import rng_for
from jaxcog.data.vocabulary import UNKNOWN
from jaxcog.engine.bank import Banks, Network, embedding_scale
from jaxcog.engine.hardware.platform import on_host
from jaxcog.engine.setups import Wiring
from jaxcog.engine.train.replica import Replica


def first_weights(network: Network, wiring: Wiring, replicas: Sequence[Replica]) -> list[Banks]:
    """Return each replica's first banks. Its own options may bear on them."""
    size, networks = replicas[0].lexicon.size, {network.config.options: network}
    for config in (replica.config for replica in replicas):
        if config.options not in networks:
            networks[config.options] = Network(
                network.architecture, config, size, network.languages
            )
    return [
        initial_weights(networks[r.config.options], wiring, r.config, r.lexicon, r.identity)
        for r in replicas
    ]


def initial_weights(
    network: Network, wiring: Wiring, config: Config, lexicon: Lexicon, identity: tuple[int, ...]
) -> Banks:
    """Return a replica's first banks.

    With `start = "alike"` the languages agree on what a state means before they have trained.
    """

    def origin(slot: str) -> str:
        return slot if config.start == "apart" else "all"

    @cache
    def model(origin: str) -> dict[str, Float[np.ndarray, "_parameter"]]:
        seed = rng_for("model", *identity, origin).integers(2**32, dtype=np.uint32)
        with on_host():
            return jax.device_get(network.init(seed))

    @cache
    def vector(origin: str, name: str) -> Float[np.ndarray, "embedding"]:
        return rng_for("embedding", *identity, origin, name).normal(size=config.embedding)

    @cache
    def table(origin: str, language: str) -> Float[np.ndarray, "parameter"]:
        rows = np.zeros(network.shapes["embedding"]["table"], np.float32)
        for row, piece in zip(rows, lexicon.vocabularies[language].pieces):
            has_traits = config.start == "features" and " " not in piece
            names = [piece, *(traits(piece) if has_traits else ())]
            row[:] = sum(vector(origin, name) for name in names) / np.sqrt(len(names))
        rows[UNKNOWN] = 0  # it is never trained, so it should say nothing
        return rows.ravel() / np.float32(embedding_scale(config))

    language = {}
    for direction, (source, _, target, _), _ in wiring.routes:
        language[source], language[target] = direction
    tables = [table(origin(slot), language[slot]) for slot in wiring.slots["embedding"]]
    return {"embedding": np.stack(tables)} | {
        bank: np.stack([model(origin(slot))[bank] for slot in wiring.slots[bank]])
        for bank in ("encoder", "decoder")
    }
