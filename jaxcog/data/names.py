"""Match the names of languages, sheets and columns as people type them."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from functools import lru_cache

from jaxcog.exceptions import unknown


def folded(name: str) -> str:
    """Return a name without what typists vary: letter case, width, and a final full stop."""
    return unicodedata.normalize("NFKC", name).casefold().strip().rstrip(".")


@lru_cache(2**12)
def key(name: str) -> str:
    """Return a column's name without case or punctuation."""
    return re.sub(r"[\W_]", "", name.casefold())


def spelt_as_in(known: Collection[str], name: str) -> str:
    """Return the one known name that `name` stands for, or else `name` itself."""
    if name in known:
        return name
    alike = [candidate for candidate in known if folded(candidate) == folded(name)]
    return alike[0] if len(alike) == 1 else name


def one_of(known: Iterable[str], name: str, kind: str = "language") -> str:
    """Return the known name that `name` stands for, or raise an error that lists them."""
    known = dict.fromkeys(known)
    if (found := spelt_as_in(known, name)) not in known:
        raise unknown(kind, name, known)
    return found
