"""A seed's neural models are stored as weights, vocabularies and a description."""

from collections.abc import Sequence
from pathlib import Path

from jaxcog.config import Config
from jaxcog.data.corpus import Direction
from jaxcog.data.lexicon import Lexicon
from jaxcog.data.vocabulary import Subwords, Vocabulary
from jaxcog.engine.bank import Network
from jaxcog.engine.decode.predictor import NeuralPredictor, SeedModel
from jaxcog.engine.train.transfer import StoredModel
from jaxcog.exceptions import JaxcogError
from jaxcog.models.registry import architecture, source_of
from jaxcog.models.settings import ARCHITECTURES
from jaxcog.runs import migrate
from jaxcog.runs.arrays import load_arrays, save_arrays
from jaxcog.runs.folder import read_json, reading, write_json

_DESCRIBED = "vocabulary_size", "vocabularies", "inventories", "slots", "directions"


def load_neural(config: Config, folders: Sequence[Path]) -> NeuralPredictor:
    stored = [read_model(config, folder) for folder in folders]
    model = architecture(config.architecture, folders[0] / "architecture.py")
    lexicon, models = stored[0].lexicon, []
    network = Network(model, config, lexicon.size, len(lexicon.vocabularies))
    for folder, (arrays, *described) in zip(folders, stored):
        found = {name: array.shape[2:] for name, array in arrays.items()}
        if config.architecture not in ARCHITECTURES and found != network.stored_shapes:
            raise JaxcogError(
                f"The weights in {folder} do not fit {config.architecture} as it is defined now."
            )
        with reading(folder / "weights"):
            weights = {
                bank: network.flatten(bank, {name: arrays[f"{bank}-{name}"] for name in shapes})
                for bank, shapes in network.shapes.items()
            }
        models.append(SeedModel._make((weights, *described)))
    return NeuralPredictor(config, network, models)


def read_model(config: Config, folder: Path) -> StoredModel:
    description = read_json(folder / "model.json", *_DESCRIBED)
    files, read = description["vocabularies"], {}
    for name in set(files.values()):
        with reading(folder / name):
            read[name] = (Subwords if config.pieces else Vocabulary)((folder / name).read_bytes())
    vocabularies = {language: read[name] for language, name in files.items()}
    lexicon = Lexicon(vocabularies, description["inventories"], description["vocabulary_size"])
    directions = [Direction(*direction) for direction in description["directions"]]
    arrays = migrate.weights(load_arrays(folder / "weights"), config.architecture)
    return StoredModel(arrays, description["slots"], lexicon, directions)


def save_neural(predictor: NeuralPredictor, index: int, folder: Path) -> None:
    weights, slots, lexicon, directions = predictor.models[index]
    named = {bank: predictor.network.unflatten(bank, flat) for bank, flat in weights.items()}
    save_arrays(
        folder / "weights",
        {f"{b}-{n}": x for b, arrays in named.items() for n, x in arrays.items()},
    )
    files: dict[Vocabulary, str] = {}
    for vocabulary in lexicon.vocabularies.values():
        name = files.setdefault(vocabulary, f"vocabulary-{len(files)}.model")
        (folder / name).write_bytes(vocabulary.model)
    description = {
        "vocabulary_size": lexicon.size,
        "vocabularies": {language: files[kept] for language, kept in lexicon.vocabularies.items()},
        "inventories": lexicon.inventories,
        "slots": slots,
        "directions": directions,
    }
    write_json(folder / "model.json", description)
    if source := source_of(predictor.network.architecture):  # the user may go on to edit theirs
        (folder / "architecture.py").write_bytes(source)
