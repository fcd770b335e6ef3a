"""In CopperMT's folders, `es_it.es` and `es_it.it` are line-aligned; `es_es.es` is monolingual."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from jaxcog.data.corpus import Corpus, Direction, Pair
from jaxcog.exceptions import JaxcogError
from jaxcog.reading.decisions import Place
from jaxcog.reading.draft import PART_NAMES, Draft
from jaxcog.reading.formats.text import read_aligned
from jaxcog.reading.words import Record, Word

_PREFIX = rf"(orig\.)?(?:({'|'.join(PART_NAMES)})[_.])?"
_NOT_LANGUAGES = {"txt", "tsv", "csv"}


class PairFiles(NamedTuple):
    direction: Direction
    stem: Path
    part: str

    def file(self, language: str) -> Path:
        return self.stem.with_name(f"{self.stem.name}.{language}")


def find(folder: Path, spelling: bool = False) -> list[PairFiles]:
    """Return the files of phones, or the `orig.` files of spelling.

    A ready-made split comes first.
    """
    found: dict[tuple[bool, bool], dict[PairFiles, None]] = defaultdict(dict)
    for path in sorted(folder.iterdir()):
        suffix = re.escape(path.suffix[1:])
        match = re.fullmatch(rf"{_PREFIX}(?:{suffix}[_-](.+)|(.+)[_-]{suffix})", path.stem)
        if match and suffix and suffix not in _NOT_LANGUAGES and not path.name.startswith("."):
            direction = Direction(match[4] or path.suffix[1:], match[3] or path.suffix[1:])
            files = PairFiles(direction, path.with_suffix(""), PART_NAMES.get(match[2], ""))
            found[bool(match[1]) == spelling, bool(files.part)][files] = None
    return list(found[max(found)]) if found else []


def read(found: Sequence[PairFiles], draft: Draft) -> None:
    draft.links = []
    for files in found:
        languages = [draft.spelt(name) for name in files.direction]
        for language in languages:
            draft.add_language(language, Place(files.stem, 1))
        if not all(map(draft.is_wanted, languages)):
            continue
        paths = [files.file(language) for language in files.direction]
        for line, cells in enumerate(read_aligned(paths), 1):
            source, target = (
                draft.add(Word(language, cell, Place(path, line), ""))
                for language, cell, path in zip(languages, cells, paths)
            )
            draft.links.append(Pair(source, target, files.part))


def write(corpus: Corpus, folder: Path, _: Sequence[Record] = ()) -> None:
    for language in corpus.languages:
        if not re.fullmatch(r"[\w -]+", language):
            raise JaxcogError(
                f"The language {language!r} cannot be part of a file's name. Rename it."
            )
    folder.mkdir()
    for direction in corpus.directions:
        pairs = corpus.pairs(direction)
        for part, prefix in enumerate(("", "train_", "fine_tune_", "test_"), -1):
            for language, forms in zip(direction, pairs[pairs[:, 2] == part].T):
                if len(forms):
                    text = "".join(" ".join(corpus.forms[form].phones) + "\n" for form in forms)
                    path = folder / f"{prefix}{'_'.join(direction)}.{language}"
                    path.write_text(text, encoding="utf-8")
