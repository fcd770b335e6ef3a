"""Find or test ordered sound laws."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jaxcog.api.arguments import Place
from jaxcog.comparative.laws.rows import Laws
from jaxcog.comparative.laws.settings import LawSettings
from jaxcog.config import config_for_reading
from jaxcog.exceptions import JaxcogError
from jaxcog.loading import read_data
from jaxcog.reading.read import Data, files_of
from jaxcog.reading.write import is_wordlist

MOST_RESAMPLES = 1000


def laws(
    data: Data = None,
    source: str | None = None,
    target: str | None = None,
    *,
    rules: Place | Sequence[str] | None = None,
    onward: bool = False,
    resamples: int | None = None,
    derive: str | Sequence[str] = (),
    out: Place | None = None,
    force: bool = False,
    **settings: Any,
) -> Laws:
    """Find the ordered sound laws from an ancestor to a daughter, or test your own.

    Args:
        source: By default, the ancestor. If the data has none, `reconstruct` proposes one.
        target: The daughter. It may be left out where there is only one.
        rules: A file or a list of laws to test, so that none is searched for.
        onward: Search for more laws before, between and after your `rules`, which stay as they are.
        resamples: Search so many resampled word lists too, to tell how often each law recurs.
            By default ten, where each search is short, and otherwise none.
        derive: Words of the ancestor to follow through the laws, step by step.
        out: A file for the laws: .txt to edit, .foma to run, or .xlsx, .tsv, .csv or .tex.
            A .wordlist.tsv gets the words, with what the laws derive for each.
        settings: Those of reading, and `effort`.

    >>> words = [{"Old": "kapi", "New": "kabi"}, {"Old": "pita", "New": "pida"}]
    >>> found = jaxcog.laws(words, "Old", rules=["[stop] > [voiced] / V _ V"], derive="tata")
    >>> found[0].mends, found.derivations[0].derived
    (2, 'tada')
    """
    from jaxcog.filling.history import History
    from jaxcog.reporting.law_files import check_law_file, write_laws

    is_searched = rules is None or onward
    groups = (LawSettings,) if is_searched else ()
    config = config_for_reading("laws", {"stress": True} | settings, *groups)
    if resamples is not None and not (is_searched and resamples in range(MOST_RESAMPLES + 1)):
        raise JaxcogError(f"resamples is for a search, and is from 0 to {MOST_RESAMPLES:,}.")
    if out:
        read = [Path(rules)] if isinstance(rules, Place) else []
        check_law_file(Path(out), force, [*files_of(data), *read])
    history = History(read_data(data, config), config, source, target)
    account = history.account(history.only_target())
    given = own = [] if rules is None else history.read(rules, account)
    words, resampled = [derive] if isinstance(derive, str) else derive, []
    if is_searched:
        search = account.search(given)
        given, resampled = search.laws(config.effort), search.resampled(config.effort, resamples)
    found = history.explain(account, given, words, resampled)
    # The user's own laws are in every resample.
    found[:] = [row._replace(recurs=None) if law in own else row for row, law in zip(found, given)]
    if out and is_wordlist(Path(out)):
        history.write(Path(out), account, given)
    elif out:
        write_laws(Path(out), found, given, account.inventory)
    return found
