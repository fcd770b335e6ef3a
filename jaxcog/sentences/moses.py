"""Preprocess text as WMT18 did with Moses: lower case, plain punctuation, and tokens."""

import html
import importlib
import re
from collections.abc import Sequence
from types import ModuleType

from jaxcog.exceptions import JaxcogError


def extra(name: str) -> ModuleType:
    """Return a module of the `sentences` extra."""
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError:
        raise JaxcogError(f"This needs {name}: pip install 'jaxcog[sentences]'.") from None


def preprocess(lines: Sequence[str], language: str) -> list[str]:
    """Text that has been through it before, even twice, comes out as raw text would."""
    moses = extra("sacremoses")
    normaliser, tokeniser = moses.MosesPunctNormalizer(language), moses.MosesTokenizer(language)
    return [
        tokeniser.tokenize(
            normaliser.normalize(_unescaped(line, language).lower()), return_str=True
        )
        for line in lines
    ]


def _unescaped(line: str, language: str) -> str:
    line = re.sub(r"&amp; (apos|quot|amp|lt|gt) ;", r"&\1;", line)
    # The tokeniser hangs an apostrophe on the word before it in French, and after it in English.
    if language in ("fr", "it"):
        line = re.sub(r"(?<=\w) ?&apos; (?=\w)", "'", line)
    elif language == "en":
        line = re.sub(r"(?<=\w) &apos;(?=\w)", "'", line)
    return re.sub(r"&#?\w+;", lambda entity: html.unescape(entity[0]), line)
