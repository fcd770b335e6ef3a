"""These public functions are for a linguist's word list."""

from pathlib import Path
from typing import Any

from jaxcog.api.arguments import Place, Preset, RunLike, opened, path_or_none
from jaxcog.comparative.rows import Rules
from jaxcog.config import DECODING, load_config
from jaxcog.data.corpus import Corpus
from jaxcog.data.formats.memory import Table, as_path
from jaxcog.data.read import Data, read_data
from jaxcog.exceptions import JaxcogError
from jaxcog.filling.rows import Filled
from jaxcog.runs.run import Run


def correspondences(
    data: Data = None,
    source: str | None = None,
    target: str | None = None,
    *,
    patterns: bool = False,
    **settings: Any,
) -> Rules:
    """Find the regular sound correspondences in some data, with their contexts. Nothing is trained.

    Args:
        source: By default, the ancestor, or else the language that has most cognates.
        target: By default, every other language.
        patterns: Also find the sounds that go together in all the languages at once.
        settings: Those of reading.

    >>> rules = jaxcog.correspondences(corpus, "es", "it")
    >>> [rule["to"] for rule in rules if rule["from"] == "ð"][0]
    't'
    """
    from jaxcog.comparative.evidence import Evidence
    from jaxcog.comparative.finding import find_rules, source_of
    from jaxcog.comparative.patterns import find_patterns

    config = load_config(**settings)
    reading = read_data(data, config)
    evidence = Evidence(reading.corpus)
    rules = find_rules(
        evidence, source or source_of(reading, evidence, config.ancestor, target), target
    )
    rules.patterns = find_patterns(evidence) if patterns else []
    return rules


def fill(
    table: Table | Corpus,
    *,
    out: Place | None = None,
    train: Data = None,
    run: RunLike | None = None,
    keep: Place | None = None,
    doubtful: Place | bool | None = None,
    page: Place | None = None,
    source: str | None = None,
    n_best: int = 5,
    config: Preset = None,
    trust: bool = False,
    force: bool = False,
    progress: bool = True,
    **settings: Any,
) -> Filled:
    """Predict the `?` cells of a cognate table, or the concepts that a wordlist's varieties lack.

    Args:
        out: The .tsv, .csv or .xlsx file to write. Without it, nothing is written.
        train: The data to learn from. By default, the table itself.
        run: A trained run to use, so that nothing is learnt.
        keep: A folder for the run that is trained.
        doubtful: Also rank the attested forms, most doubtful first: True, or the file for them.
        page: An .html file for the correspondences, the aligned sets and the doubts.
        source: The language that the page's correspondences start from, as in `correspondences`.
        n_best: How many candidates to give for each form.
        config: By default, the `fill` preset.
        force: Replace files that are in the way.

    >>> table = [{"ID": "night", "es": "n o tʃ e", "it": "?"}, {"ID": "sun", "es": "s o l"}]
    >>> [(row.set, row.variety) for row in jaxcog.fill(table, run=run)]
    [('night', 'it')]
    """
    if source and not page:
        raise JaxcogError("--from is about the page's correspondences, so add --page FILE.")
    from jaxcog.filling import fill as steps

    trained, preset = (
        _run_to_use(run, train, keep, config, n_best, trust, settings),
        config or "fill",
    )
    filling = steps.Filling(
        table if isinstance(table, Corpus) else as_path(table),
        steps.reading_config(preset, trained, settings),
        path_or_none(out),
        Path(doubtful) if isinstance(doubtful, Place) else bool(doubtful or page),
        force,
    )
    if page:
        from jaxcog.reporting.linguist import LinguistPage

        linguist_page = LinguistPage(filling, Path(page), source, force)
    steps.fill(
        filling,
        train=train,
        run=trained,
        keep=path_or_none(keep),
        n_best=n_best,
        preset=preset,
        is_shown=progress,
        settings=settings,
    )
    if page:
        linguist_page.write()
    return filling.filled


def reconstruct(
    table: Table | Corpus,
    ancestor: str,
    *,
    out: Place | None = None,
    train: Data = None,
    run: RunLike | None = None,
    keep: Place | None = None,
    n_best: int = 5,
    config: Preset = None,
    trust: bool = False,
    force: bool = False,
    progress: bool = True,
    **settings: Any,
) -> Filled:
    """Predict the `?` cells of the ancestor's column, or the proto-forms that a wordlist lacks.

    It learns from attested proto-forms, and honours a split in that data. The arguments are those
    of `fill`, but `config` is by default the `reconstruct` preset.

    >>> table = [{"ID": "night", "es": "n o tʃ e", "it": "?"}]
    >>> [(row.set, row.cell) for row in jaxcog.reconstruct(table, "it", run=run)]
    [('night', 'C2')]
    """
    if not ancestor.strip():
        raise JaxcogError("Name the ancestor's column or language.")
    from jaxcog.filling import fill as steps

    trained = _run_to_use(run, train, keep, config, n_best, trust, settings)
    preset = config or "reconstruct"
    filling = steps.Filling(
        table if isinstance(table, Corpus) else as_path(table),
        steps.reading_config(preset, trained, settings | {"ancestor": ancestor}),
        path_or_none(out),
        False,
        force,
        only=ancestor,
    )
    steps.fill(
        filling,
        train=train,
        run=trained,
        keep=path_or_none(keep),
        n_best=n_best,
        preset=preset,
        is_shown=progress,
        settings=settings,
    )
    return filling.filled


def _run_to_use(
    run: RunLike | None,
    train: Data,
    keep: Place | None,
    config: Preset,
    n_best: int,
    trust: bool,
    settings: dict[str, Any],
) -> Run | None:
    if run is not None and (train is not None or keep or config):
        raise JaxcogError("--run trains nothing, so leave out --train, --keep and --config.")
    if n_best < 1:
        raise JaxcogError(f"n_best must be at least 1, not {n_best}.")
    decoding = {name: settings[name] for name in DECODING if name in settings}
    return None if run is None else opened(run, trust, **decoding)
