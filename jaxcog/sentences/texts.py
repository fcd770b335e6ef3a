"""In Multi30K's folders, `train.en` and `train.de` are line-aligned, as are `val` and `test`."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from jaxcog.data import limits
from jaxcog.data.corpus import SENTENCES, Corpus, Form
from jaxcog.data.names import spelt_as_in
from jaxcog.data.phones import clean
from jaxcog.exceptions import JaxcogError, unknown
from jaxcog.reading.draft import PART_NAMES
from jaxcog.reading.formats.text import read_lines
from jaxcog.sentences import moses

_NAME = re.compile(
    rf"(?P<text>(?:{'|'.join(PART_NAMES)})(?:[_\d-][\w-]*)?)(?:\.lc|\.norm|\.tok)*"
    r"\.(?!txt|tsv|csv|qlc|npy|gz)(?P<language>[a-z]{2,3})(?:\.gz)?",
    re.IGNORECASE,
)
Files = dict[str, dict[str, Path]]  # by text and language


def find(folder: Path) -> Files:
    """Return a folder's files by text and language. A tokenised file goes before a raw one."""
    found: Files = defaultdict(dict)
    for path in sorted(folder.iterdir(), key=lambda path: (_is_tokenised(path), path.name)):
        if match := _NAME.fullmatch(path.name):
            found[match["text"]][match["language"].lower()] = path
    return dict(sorted(found.items()))


def place_of(name: str) -> tuple[str, int]:
    """Return the text and the 0-based line of a set of sentences."""
    text, _, line = name.rpartition(":")
    return text, int(line) - 1


def read(folder: Path, found: Files, wanted: Sequence[str], test_set: str) -> Corpus:
    parts = {t: next(p for n, p in PART_NAMES.items() if t.lower().startswith(n)) for t in found}
    tests = [text for text in found if parts[text] == "test"]
    if test_set and test_set not in tests:
        raise JaxcogError(f"{folder}: {unknown('test_set', test_set, tests)}")
    if not {"train", "dev"} <= set(parts.values()):
        raise JaxcogError(f"{folder} needs files such as train.en and val.en for each language.")
    languages = sorted({name for text in found if parts[text] == "train" for name in found[text]})
    wanted = [spelt_as_in(languages, name) for name in wanted]
    for language in wanted:
        if language not in languages:
            raise JaxcogError(f"{folder}: {unknown('language', language, languages)}")
    languages = [language for language in languages if not wanted or language in wanted]
    forms: list[Form] = []
    for text, files in found.items():
        if parts[text] != "test" or text == (test_set or tests[-1]):
            files = {language: files[language] for language in languages if language in files}
            for language, sentences in _aligned(files, len(forms)).items():
                forms += [
                    Form(language, words, f"{text}:{line}", part=parts[text])
                    for line, words in enumerate(sentences, 1)
                    if words
                ]
    return Corpus(tuple(languages), tuple(forms), None, dict.fromkeys(languages, SENTENCES))


def write(corpus: Corpus, folder: Path) -> None:
    folder.mkdir(parents=True)
    texts: dict[str, dict[int, dict[str, str]]] = defaultdict(lambda: defaultdict(dict))
    for form in corpus.forms:
        text, line = place_of(form.set)
        texts[text][line][form.language] = " ".join(form.phones)
    for text, lines in texts.items():
        for language in {language for by_language in lines.values() for language in by_language}:
            content = "".join(lines[i].get(language, "") + "\n" for i in range(max(lines) + 1))
            (folder / f"{text}.lc.norm.tok.{language}").write_text(content, encoding="utf-8")


def _is_tokenised(path: Path) -> bool:
    return ".tok" in path.suffixes


def _aligned(files: dict[str, Path], so_far: int) -> dict[str, list[tuple[str, ...]]]:
    lines = {language: [clean(line) for line in read_lines(files[language])] for language in files}
    shortest = min(lines, key=lambda language: len(lines[language]), default="")
    for language, its_lines in lines.items():
        if any(its_lines[len(lines[shortest]) :]):
            raise JaxcogError(
                f"{files[language]} has {len(its_lines)} lines, but {files[shortest].name} has "
                f"{len(lines[shortest])}. Each line of one must translate that line of the other."
            )
        if (so_far := so_far + len(its_lines)) > limits.FORMS:
            raise JaxcogError(f"{files[language]}: past the limit of {limits.FORMS:,} sentences.")
        for number, line in enumerate(its_lines, 1):
            if len(line) > limits.CHARACTERS or line.count(" ") >= limits.PHONES:
                raise JaxcogError(
                    f"{files[language]}, line {number}: past the limit of {limits.PHONES} words."
                )
    return {
        language: [
            tuple(line.lower().split())
            for line in (
                its_lines
                if _is_tokenised(files[language])
                else moses.preprocess(its_lines, language)
            )
        ]
        for language, its_lines in lines.items()
    }
