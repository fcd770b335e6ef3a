"""Detect cognate sets with LingPy."""

import contextlib
import importlib.util
import io
import logging
import sys
import warnings
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

from jaxcog.data.corpus import Corpus
from jaxcog.exceptions import JaxcogError

SCA_THRESHOLD = 0.45  # the best value in List, Greenhill and Gray 2017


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
