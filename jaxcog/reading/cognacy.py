"""Check whether the sets that a file gives are cognates, or detect them with LingPy."""

import contextlib
import importlib.util
import io
import logging
import sys
import unicodedata
import warnings
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from rapidfuzz.distance import Indel

from jaxcog.data.corpus import Corpus
from jaxcog.data.splits import rng_for
from jaxcog.exceptions import JaxcogError

SCA_THRESHOLD = 0.45  # the best value in List, Greenhill and Gray 2017
_SAMPLE = 2000


@contextlib.contextmanager
def lingpy() -> Iterator[Any]:
    """Give LingPy, and keep its progress bars and its warnings quiet."""
    with contextlib.redirect_stderr(io.StringIO()), warnings.catch_warnings(action="ignore"):
        yield sys.modules.get("lingpy") or _import_lingpy()


def _import_lingpy() -> Any:
    """Hand LingPy a silent logger first. It would set logging up anew, and close a user's logs."""
    spec: Any = importlib.util.find_spec("lingpy")
    package = sys.modules["lingpy"] = importlib.util.module_from_spec(spec)
    silent = logging.Logger("lingpy", logging.CRITICAL)
    vars(importlib.import_module("lingpy.log"))["_logger"] = silent
    spec.loader.exec_module(package)
    return package


def unrelated_share(corpus: Corpus) -> float | None:
    """Return about what share of pairs are no cognates, or None if there are too few to tell.

    Half of all unrelated pairs are less alike than the median chance pair, and few cognates are.
    """
    last: dict[str, int] = {}
    pairs = []
    for index, form in enumerate(corpus.forms):
        before = last.get(form.set)
        if before is not None and corpus.forms[before].language != form.language:
            pairs.append((before, index))
        last[form.set] = index
    if len(pairs) < 10:
        return None
    rng = rng_for("unrelated")
    sources, targets = rng.permutation(pairs)[:_SAMPLE].T

    def likeness(a: int, b: int) -> float:
        spelt = (
            unicodedata.normalize("NFD", "".join(corpus.forms[i].phones)).lower() for i in (a, b)
        )
        return Indel.normalized_similarity(*spelt)

    real = np.array([likeness(a, b) for a, b in zip(sources, targets)])
    chance = np.array([likeness(a, b) for a, b in zip(sources, rng.permutation(targets))])
    median = np.median(chance)
    return float((real <= median).mean() / (chance <= median).mean())


def looks_unrelated(corpus: Corpus) -> bool:
    return corpus.listed is None and (unrelated_share(corpus) or 0) > 0.4


def detect(corpus: Corpus, loans: Collection[str] = ()) -> Corpus:
    """Divide each concept's words into cognate sets, by sound-class alignment (SCA).

    The words of the sets named in `loans` stay alone.
    """
    if corpus.listed is not None:
        raise JaxcogError(
            "Pair files have no concepts to find cognates in. Leave out --cognates detect."
        )
    concepts: dict[tuple[str, str], int] = {}
    rows: dict[int, list] = {0: ["doculect", "concept", "ipa", "tokens"]}
    with lingpy() as lp:
        for index, form in enumerate(corpus.forms, 1):
            if form.set in loans:
                continue
            concept = concepts.setdefault((form.gloss or form.set, form.part), len(concepts))
            try:
                lp.prosodic_string(list(form.phones))
                lp.tokens2class(list(form.phones), "sca")
            except (ValueError, IndexError, KeyError):
                continue  # LingPy knows none of its sounds, so it stays alone
            language = corpus.languages.index(form.language)
            rows[index] = [f"l{language}", f"c{concept}", "".join(form.phones), list(form.phones)]
        try:
            words = lp.LexStat(rows)
            words.cluster(method="sca", threshold=SCA_THRESHOLD, ref="cogid")
        except Exception as error:  # LingPy has no error class of its own
            raise JaxcogError(
                f"LingPy could not compare these words ({error}). Are they in IPA?"
            ) from None
        found = [words[i, "cogid"] if i in rows else -i for i in range(1, len(corpus.forms) + 1)]
    number = {name: str(index) for index, name in enumerate(dict.fromkeys(found), 1)}
    forms = (
        f._replace(set=number[name], gloss=f.gloss or f.set) for f, name in zip(corpus.forms, found)
    )
    return replace(corpus, forms=tuple(forms))
