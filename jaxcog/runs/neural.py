"""Trained neural models: how a seed's are stored, and how they predict."""

from collections.abc import Collection, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from jaxcog.config import Config
from jaxcog.data.corpus import Direction, Phones
from jaxcog.data.images import Image
from jaxcog.data.lexicon import Lexicon
from jaxcog.data.predictions import Hypothesis, Query
from jaxcog.data.vocabulary import Subwords, Vocabulary
from jaxcog.engine.bank import Banks, Network
from jaxcog.engine.decode import Decoder
from jaxcog.engine.queries import Encoded
from jaxcog.engine.setups import ROLES, slot_names
from jaxcog.errors import JaxcogError
from jaxcog.models.registry import architecture, source_of
from jaxcog.runs.arrays import load_arrays, save_arrays
from jaxcog.runs.folder import read_json, reading, write_json
from jaxcog.runs.reranking import by_consensus, by_reverse, distinct

_DESCRIBED = "vocabulary_size", "vocabularies", "inventories", "slots", "directions"


class SeedModel(NamedTuple):
    weights: Banks  # with a leading axis of members
    slots: dict[str, dict[str, int]]
    lexicon: Lexicon
    directions: list[Direction]  # those that it learnt


class NeuralPredictor:
    def __init__(self, config: Config, network: Network, models: Sequence[SeedModel]) -> None:
        self.config, self.network, self.models = config, network, models
        self.needs_image = network.architecture.needs_image == "always"
        self._slots = cache(self._find_slots)
        self.directions: Sequence[Collection[Direction]] = [
            dict.fromkeys(model.directions).keys() for model in models
        ]

    @classmethod
    def load(cls, config: Config, folders: Sequence[Path]) -> "NeuralPredictor":
        descriptions = [read_json(folder / "model.json", *_DESCRIBED) for folder in folders]
        model = architecture(config.architecture, folders[0] / "architecture.py")
        network = Network(model, config, descriptions[0]["vocabulary_size"])
        models = []
        for folder, description in zip(folders, descriptions):
            arrays = load_arrays(folder / "weights")
            with reading(folder / "weights"):
                weights = {
                    bank: network.flatten(bank, {name: arrays[f"{bank}-{name}"] for name in shapes})
                    for bank, shapes in network.shapes.items()
                }
            files, read = description["vocabularies"], {}
            for name in set(files.values()):
                with reading(folder / name):
                    content = (folder / name).read_bytes()
                    read[name] = (Subwords if config.pieces else Vocabulary)(content)
            vocabularies = {language: read[name] for language, name in files.items()}
            lexicon = Lexicon(
                vocabularies, description["inventories"], description["vocabulary_size"]
            )
            directions = [Direction(*direction) for direction in description["directions"]]
            models.append(SeedModel(weights, description["slots"], lexicon, directions))
        return cls(config, network, models)

    def save(self, index: int, folder: Path) -> None:
        weights, slots, lexicon, directions = self.models[index]
        named = {bank: self.network.unflatten(bank, flat) for bank, flat in weights.items()}
        save_arrays(
            folder / "weights", {f"{b}-{n}": x for b, own in named.items() for n, x in own.items()}
        )
        files: dict[Vocabulary, str] = {}
        for vocabulary in lexicon.vocabularies.values():
            name = files.setdefault(vocabulary, f"vocabulary-{len(files)}.model")
            (folder / name).write_bytes(vocabulary.model)
        description = {
            "vocabulary_size": lexicon.size,
            "vocabularies": {
                language: files[own] for language, own in lexicon.vocabularies.items()
            },
            "inventories": lexicon.inventories,
            "slots": slots,
            "directions": directions,
        }
        write_json(folder / "model.json", description)
        if source := source_of(self.network.architecture):  # the user may go on to edit theirs
            (folder / "architecture.py").write_bytes(source)

    def inventory(self, language: str) -> set[str]:
        return set(self.models[0].lexicon.vocabularies[language].pieces)

    def predict(
        self, queries: Sequence[Sequence[Query]], n_best: int
    ) -> list[list[list[Hypothesis]]]:
        encoded = [
            [self.encode(model, query) for query in own] for model, own in zip(self.models, queries)
        ]
        found = self.decoder(encoded, max(n_best, self.config.beam))
        if self.config.pieces:  # two rows of pieces may spell one sentence
            found = [[distinct(hypotheses) for hypotheses in own] for own in found]
        if self.config.reverse:
            found = by_reverse(queries, found, self.config, self._has, self.logprobs)
        order = by_consensus if self.config.consensus else list
        return [[order(hypotheses)[:n_best] for hypotheses in own] for own in found]

    def logprobs(self, asked: Sequence[Sequence[tuple[Query, Phones]]]) -> list[list[float]]:
        """For each seed, how likely it finds each of these answers to its queries."""
        return self.decoder.logprobs(
            [[self.encode(model, *item) for item in own] for model, own in zip(self.models, asked)]
        )

    def encode(self, model: SeedModel, query: Query, answer: Phones = ()) -> Encoded:
        cognates = {
            (language, self._slots(language, query.target)): model.lexicon.encode(language, phones)
            for language, phones in query.cognates.items()
        }
        given = model.lexicon.encode(query.target, answer) if answer else None
        return Encoded(query.target, cognates, given, self._image(query))

    def _image(self, query: Query) -> Image | None:
        if not self.needs_image:
            return None
        if query.image is None or query.image.shape[-1] != self.config.image_width:
            raise JaxcogError(
                f"This model needs an image of {self.config.image_width} features for each "
                "sentence. Give predict --images FILE.npy."
            )
        return query.image

    def _has(self, seed: int, source: str, target: str) -> bool:
        return (source, target) in self.directions[seed]

    def _find_slots(self, source: str, target: str) -> tuple[int, ...]:
        names = slot_names(self.config.setup, Direction(source, target))
        return tuple(self.models[0].slots[bank][name] for bank, name in zip(ROLES.values(), names))

    @cached_property
    def decoder(self) -> Decoder:
        weights, _, lexicons, _ = zip(*self.models)
        return Decoder(self.config, self.network, weights, lexicons)
