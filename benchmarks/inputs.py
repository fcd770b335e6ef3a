"""Write the inputs of the timed commands, at their own size or some times larger."""

import shutil
import warnings
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

import jaxcog
from benchmarks.family import write_family
from jaxcog.comparative.alignment.sets import cognates_by_set
from jaxcog.data.corpus import Corpus, Form, Phones
from jaxcog.data.phones import is_vowel

HIDDEN = 20  # one cell in so many is a ?
LAWS = "{ʔ, h} > ∅", "{f, s} > h", "k > ʔ", "r > l", "t > k", "ŋ > n"  # to Hawaiian
IMAGES, FEATURES = 300, 2048


def enlarged(corpus: Corpus, times: int) -> Corpus:
    """Add new sets with the old correspondences: one set's first syllables, and another's rest."""
    rng, sets = np.random.default_rng(0), cognates_by_set(corpus.forms)
    having = {
        languages: [one for one in sets.values() if languages <= one.keys()]
        for languages in set(map(frozenset, sets.values()))
    }

    def cut(word: Phones) -> int:
        return 1 + next((at for at, phone in enumerate(word) if is_vowel(phone)), 0)

    forms = list(corpus.forms)
    for copy in range(1, times):
        rest = {name: rng.choice(having[frozenset(one)]) for name, one in sets.items()}
        for language, word, name, gloss, *_ in corpus.forms:
            other = rest[name][language]
            spliced = word[: cut(word)] + other[cut(other) :]
            forms.append(Form(language, spliced, f"{name}-{copy}", gloss and f"{gloss} {copy}"))
    return replace(corpus, forms=tuple(forms))


def with_gaps(table: Path, path: Path, only: str = "") -> Path:
    """Copy a table with some of its forms as ?, or half of those in `only` one column."""
    header, *rows = (line.split("\t") for line in table.read_text(encoding="utf-8").splitlines())
    languages = [only] if only else jaxcog.read_corpus(table).languages
    cells = [(row, i) for row in rows for i in map(header.index, languages) if row[i]]
    for index in np.random.default_rng(0).permutation(len(cells))[:: 2 if only else HIDDEN]:
        cells[index][0][cells[index][1]] = "?"
    path.write_text("".join("\t".join(row) + "\n" for row in (header, *rows)), encoding="utf-8")
    return path


def write_inputs(data: Path, folder: Path, times: int) -> None:
    data, folder = Path(data), Path(folder)
    folder.mkdir(parents=True)
    warnings.simplefilter("ignore", jaxcog.JaxcogWarning)

    def words(source: Path | None, name: str, **settings: str) -> Path:
        corpus = enlarged(jaxcog.read_corpus(source, **settings), times)
        if name.endswith(".wordlist.tsv"):
            jaxcog.convert(corpus, folder / name)
            return folder / name
        return write_family(folder / name, corpus)

    words(None, "romance.tsv")
    words(None, "three.tsv", languages="es,it,pt", ancestor="")
    words(data / "families/chaconarawakan.tsv", "arawakan.wordlist.tsv")
    words(data / "families/hsiuhmongmien.tsv", "hmong.wordlist.tsv")
    table = words(data / "polynesian/sets.tsv", "polynesian.tsv")
    words(data / "polynesian/sets.tsv", "polynesian.wordlist.tsv")
    with_gaps(table, folder / "gaps.tsv")
    with_gaps(table, folder / "proto.tsv", "PPn")
    for name in ("laws.txt", "laws.foma"):
        jaxcog.laws(table, "PPn", "Hawaiian", rules=LAWS, out=folder / name)
    spanish = jaxcog.read_corpus(folder / "three.tsv").words("es")[: 1000 * times]
    for name, own in (("words", spanish), ("etyma", jaxcog.read_corpus(table).words("PPn"))):
        (folder / f"{name}.txt").write_text("\n".join(map(" ".join, own)) + "\n", "utf-8")
    _write_sentences(data / "multi30k", folder, times)


def _write_sentences(multi30k: Path, folder: Path, times: int) -> None:
    """Write a reference, three outputs that each spoil it, and captions with random features."""
    rng, count = np.random.default_rng(0), 1000 * times
    (folder / "captions/images").mkdir(parents=True)
    for language in ("en", "de"):
        text = (multi30k / f"train.lc.norm.tok.{language}").read_text(encoding="utf-8")
        lines = text.splitlines()[:count]
        path = folder / f"captions/train.lc.norm.tok.{language}"
        path.write_text("\n".join(lines) + "\n", encoding="utf-8")
        shutil.copy(path, path.with_name(f"val.{language}"))
    shutil.copy(path, folder / "reference.de")
    every = list(chain.from_iterable(map(str.split, lines)))
    for name in "abc":
        spoilt = (
            [every[rng.integers(len(every))] if rng.random() < 0.3 else word for word in line]
            for line in map(str.split, lines)
        )
        (folder / f"{name}.de").write_text("\n".join(map(" ".join, spoilt)) + "\n", "utf-8")
    for part in ("train", "val"):
        np.save(folder / f"captions/images/{part}.npy", rng.random((count, FEATURES), np.float32))
    np.save(folder / "asked.npy", rng.random((IMAGES, FEATURES), np.float32))
