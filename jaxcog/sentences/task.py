"""Tell the core about sentences: their files, their pictures and their architectures."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from jaxcog.config import Config
from jaxcog.data.corpus import SENTENCES, Corpus, Phones
from jaxcog.data.extras import Extra
from jaxcog.data.tasks import TASKS
from jaxcog.exceptions import JaxcogError
from jaxcog.models.settings import ARCHITECTURES, Architecture, HeadSettings, LayerSettings
from jaxcog.sentences import moses, texts
from jaxcog.sentences.images import Images, TrainingImages

_MODELS = "jaxcog.sentences.models"
_GRU, _TRANSFORMER = (LayerSettings,), (LayerSettings, HeadSettings)
SYSTEMS = {
    "cgru": Architecture(f"{_MODELS}.conditional:Conditional", _GRU),
    "cgru-init": Architecture(f"{_MODELS}.multimodal:ImageInitialised", _GRU),
    "cgru-filtered": Architecture(f"{_MODELS}.multimodal:FilteredAttention", _GRU),
    "deepgru": Architecture(f"{_MODELS}.multimodal:DeepGRU", _GRU),
    "image-token": Architecture(f"{_MODELS}.multimodal:ImageToken", _TRANSFORMER),
    "imagination": Architecture(f"{_MODELS}.multimodal:Imagination", _TRANSFORMER),
}


class Sentences:
    """This follows `data.tasks.Task`."""

    def read(self, path: Path, config: Config) -> Corpus | None:
        if not path.is_dir() or not (found := texts.find(path)):
            return None
        named = [name.strip() for text in config.directions for name in text.split(">")]
        return texts.read(path, found, config.languages or named, config.test_set)

    def write(self, corpus: Corpus, folder: Path) -> None:
        texts.write(corpus, folder)

    def tokenise(self, texts: Sequence[str], language: str) -> list[Phones]:
        return [tuple(line.split()) for line in moses.preprocess(texts, language)]

    def complete(self, config: Config, corpus: Corpus) -> Config:
        if not config.images:
            return config
        return config.replace(image_width=Images(corpus, config).shape[-1])

    def extras(self, model: Any) -> Mapping[str, type[Extra]]:
        if model.needs_image == "never":
            return {}
        return {"image": Images if model.needs_image == "always" else TrainingImages}

    def check(self, model: Any, config: Config) -> None:
        if bool(config.images) != (model.needs_image != "never"):
            advice = "reads no images" if config.images else "needs --set images=FOLDER"
            raise JaxcogError(f"The architecture {config.architecture} {advice}.")


def register() -> None:
    TASKS[SENTENCES] = Sentences()
    ARCHITECTURES.update(SYSTEMS)
