"""Read, inspect, convert and make data."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from jaxcog import loading
from jaxcog.analysis.inspection import Inspection
from jaxcog.api.arguments import Place, RunLike, opened, path_or_none
from jaxcog.config import config_for_reading, load_config
from jaxcog.data.corpus import Corpus
from jaxcog.data.settings import SplitSettings
from jaxcog.jobs import etymology, extension
from jaxcog.reading.formats.memory import as_path
from jaxcog.reading.read import Data


def read_corpus(data: Data = None, **settings: Any) -> Corpus:
    """Read a file, a folder, a DataFrame or a list of dicts. By default, read romance9.

    `settings` are those of reading, such as `languages`, `sheet`, `columns` and `phonetize`.

    >>> jaxcog.read_corpus([{"es": "notʃe", "it": "nɔtte"}, {"es": "luna", "it": "luna"}])
    <Corpus of 4 forms in 2 sets: es, it>
    """
    return loading.read_corpus(data, config_for_reading("read_corpus", settings))


def inspect(data: Data = None, **settings: Any) -> Inspection:
    """Count words, pairs and phones, and show what was decided in reading them.

    >>> [row.language for row in jaxcog.inspect(languages="es,it")]
    ['es', 'it']
    """
    settings = ({"ancestor": ""} if "languages" in settings else {}) | settings
    config = config_for_reading("inspect", settings, SplitSettings)
    return Inspection(loading.read_data(data, config), config)


def convert(
    data: Data, out: Place, *, format: str | None = None, force: bool = False, **settings: Any
) -> Corpus:
    """Write data in another format, warn of what that cannot hold, and return the corpus.

    `format` is table, wordlist, cldf or pairs. By default, the name of `out` tells it.

    >>> jaxcog.convert(corpus, "words.xlsx").forms == jaxcog.read_corpus("words.xlsx").forms
    True
    """
    config = config_for_reading("convert", {"ancestor": ""} | settings)
    return loading.convert(data, Path(out), format, config, force)


def build(
    out: Place,
    languages: str | Sequence[str],
    *,
    ancestor: str = "la",
    etymdb: Place | None = None,
    via: str | Sequence[str] = (),
    voices: str | Sequence[str] = (),
    force: bool = False,
) -> int:
    """Extract cognate sets from an etymological database, phonetise them, and count them.

    Args:
        out: A new folder, for `cognates.tsv` and `spelling.tsv`.
        languages: The daughters of the `ancestor`.
        etymdb: The folder of EtymDB 2's files. By default, the Etymological Wordnet is read.
        via: The stages that a word may pass through. By default, any.
        voices: eSpeak's voices for languages that lack one, such as "oc=ca".
    """
    config = load_config(languages=languages, ancestor=ancestor, voices=voices)
    stages = load_config(languages=via).languages
    return etymology.build(Path(out), config, path_or_none(etymdb), stages, force)


def extend(
    run: RunLike,
    out: Place,
    source: str,
    target: str,
    *,
    words: Place | Iterable[str] | None = None,
    trust: bool = False,
    force: bool = False,
) -> int:
    """Write a run's data with machine-translated training pairs added, and count those.

    `words` is a file or a list of real `source` words. By default, those that lack a cognate.

    >>> jaxcog.extend(run, "more", "es", "it", words=["l u p a n o"])
    1
    """
    file = None if words is None else as_path(words, "words")
    return extension.extend(opened(run, trust), Path(out), source, target, file, force)
