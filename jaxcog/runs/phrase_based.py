"""A seed's SMT systems or sound laws are stored as a compressed file for each direction."""

import gzip
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from jaxcog.config import Config
from jaxcog.data.corpus import Direction
from jaxcog.runs.folder import read_json, reading, write_json
from jaxcog.smt.predictor import OfOneDirection, PhrasePredictor, Stored


def loader(config: Config) -> Callable[[bytes], OfOneDirection]:
    if config.setup == "smt":
        from jaxcog.smt.system import PhraseSystem

        return PhraseSystem.from_bytes
    from jaxcog.comparative.laws.system import LawSystem

    return LawSystem.from_bytes


def load_phrase_based(config: Config, folders: Sequence[Path]) -> PhrasePredictor:
    descriptions = [read_json(f / "model.json", "directions", "inventories") for f in folders]
    systems = [
        {
            Direction(*direction): Stored(
                partial(system_in, folder / f"system-{index}.json.gz"), loader(config)
            )
            for index, direction in enumerate(description["directions"])
        }
        for folder, description in zip(folders, descriptions)
    ]
    return PhrasePredictor(config, systems, [found["inventories"] for found in descriptions])


def save_phrase_based(predictor: PhrasePredictor, index: int, folder: Path) -> None:
    systems = predictor.systems[index]
    for number, system in enumerate(systems.values()):
        assert isinstance(system, Stored)
        (folder / f"system-{number}.json.gz").write_bytes(system.read())
    description = {"directions": list(systems), "inventories": predictor.inventories[index]}
    write_json(folder / "model.json", description)


def system_in(path: Path) -> bytes:
    """Return a stored system, once its checksum is found right."""
    with reading(path):
        if not gzip.decompress(content := path.read_bytes()):
            raise ValueError("it is empty")
    return content
