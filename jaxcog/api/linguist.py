"""Find the sound correspondences in a linguist's word list, and fill its gaps."""

from pathlib import Path
from typing import Any

from jaxcog.api.arguments import Place, RunLike, opened, path_or_none
from jaxcog.comparative.correspondences.rows import Rules
from jaxcog.config import DECODING, Preset, config_for_reading
from jaxcog.data.corpus import Corpus
from jaxcog.exceptions import JaxcogError
from jaxcog.filling.rows import Filled
from jaxcog.loading import read_data
from jaxcog.predicting.run import Run
from jaxcog.reading.draft import DETECTED
from jaxcog.reading.formats.memory import Table
from jaxcog.reading.read import Data, files_of
from jaxcog.reading.write import is_wordlist


def correspondences(
    data: Data = None,
    source: str | None = None,
    target: str | None = None,
    *,
    patterns: bool = False,
    etymologies: bool = False,
    out: Place | None = None,
    force: bool = False,
    **settings: Any,
) -> Rules:
    """Find the regular sound correspondences in some data, with their contexts. Nothing is trained.

    Args:
        source: By default, the ancestor, or else the language that has most cognates.
        target: By default, every other language.
        patterns: Also find the sounds that go together in all the languages at once.
        etymologies: Also list each form of the source with its reflexes.
        out: An .xlsx, .tsv, .csv or .tex file for the table, or a .wordlist.tsv for the words with
            their alignments.
        settings: Those of reading.

    >>> rules = jaxcog.correspondences(corpus, "es", "it")
    >>> [rule["to"] for rule in rules if rule["from"] == "ð"][0]
    't'
    """
    from jaxcog.comparative.correspondences.finding import (
        find_etymologies,
        find_rules,
        source_of,
        star_of,
    )
    from jaxcog.comparative.correspondences.patterns import find_patterns
    from jaxcog.comparative.wordlist import evidence_of, write_wordlist
    from jaxcog.reporting.exports import check_export, export
    from jaxcog.reporting.sound_tables import as_table, etymology_table

    if patterns and etymologies:
        raise JaxcogError("--patterns and --etymologies are two tables. Ask for one at a time.")
    config = config_for_reading("correspondences", settings)
    if out:
        check_export(Path(out), force, files_of(data))
    reading = read_data(data, config)
    evidence = evidence_of(reading)
    source = source or source_of(reading, evidence, config.ancestor, target)
    rules = find_rules(evidence, source, target)
    rules.patterns = find_patterns(evidence) if patterns else []
    rules.notes = [DETECTED] * reading.is_detected
    rules.etymologies = (
        find_etymologies(evidence, rules.source, rules.targets) if etymologies else []
    )
    star = star_of(reading, rules.source)
    if out and is_wordlist(Path(out)):
        write_wordlist(Path(out), reading, evidence)
    elif out and etymologies:
        export(Path(out), etymology_table(rules, star))
    elif out:
        listed = rules if patterns else find_rules(evidence, source, target, with_rare=True)
        listed.notes = rules.notes
        export(Path(out), as_table(listed, patterns, star))
    return rules


def fill(
    table: Table | Corpus,
    *,
    out: Place | None = None,
    train: Data = None,
    train_sheet: str = "",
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
        train_sheet: The sheet of `train`, if it has several.
        run: A trained run to use, so that nothing is learnt.
        keep: A folder for the run that is trained.
        doubtful: Also rank the attested forms, most doubtful first: True, or the file for them.
            A .wordlist.tsv gets every word, with its rank.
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
    from jaxcog.filling.fill import Filling

    trained, settings = _run_to_use(run, train, train_sheet, keep, config, n_best, trust, settings)
    doubts = Path(doubtful) if isinstance(doubtful, Place) else bool(doubtful or page)
    filling = Filling(table, config, settings, path_or_none(out), doubts, force, progress)
    if page:
        from jaxcog.reporting.linguist import LinguistPage

        linguist_page = LinguistPage(filling, Path(page), source, force)
    system = filling.system_of(trained) if trained else None
    if not system and (filling.gaps or train is not None or keep):  # the doubts need no model
        system = filling.learn(train, train_sheet, keep)
    filling.predict(system, n_best)
    if page:
        linguist_page.write()
    return filling.filled


def reconstruct(
    table: Table | Corpus,
    ancestor: str,
    *,
    out: Place | None = None,
    train: Data = None,
    train_sheet: str = "",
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

    It learns from any attested proto-forms, and honours a split in that data. With few or none it
    goes by the comparative method, and trains nothing. The arguments are those of `fill`, but
    `config` is by default the `reconstruct` preset. From a wordlist, an `out` that ends in
    .wordlist.tsv gets the words with their alignments and the proposed forms.

    >>> table = [{"ID": "night", "es": "n o tʃ e", "it": "?"}]
    >>> [(row.set, row.cell) for row in jaxcog.reconstruct(table, "it", run=run)]
    [('night', 'C2')]
    """
    if not ancestor.strip():
        raise JaxcogError("Name the ancestor's column or language.")
    from jaxcog.filling.fill import Filling

    trained, settings = _run_to_use(run, train, train_sheet, keep, config, n_best, trust, settings)
    settings = settings | {"ancestor": ancestor}
    filling = Filling(table, config, settings, path_or_none(out), False, force, progress, ancestor)
    system = filling.system_of(trained) if trained else filling.learn(train, train_sheet, keep)
    filling.predict(system, n_best)
    return filling.filled


def _run_to_use(
    run: RunLike | None,
    train: Data,
    train_sheet: str,
    keep: Place | None,
    config: Preset,
    n_best: int,
    trust: bool,
    settings: dict[str, Any],
) -> tuple[Run | None, dict[str, Any]]:
    """Return the run if one is given, and the settings by which the table is then read."""
    if train_sheet and train is None:
        raise JaxcogError(
            "--train-sheet is about --train's workbook. For the table's, use --sheet."
        )
    if run is not None and (train is not None or keep or config):
        raise JaxcogError("--run trains nothing, so leave out --train, --keep and --config.")
    if isinstance(n_best, str) or n_best < 1:
        raise JaxcogError(f"Give --n-best a number from 1 up, and not {n_best!r}.")
    if run is None:
        return None, settings
    decoding = {name: settings.pop(name) for name in DECODING if name in settings}
    config_for_reading("--run", settings)
    trained = opened(run, trust, **decoding)
    return trained, settings | {
        "phonetize": trained.config.phonetize,
        "voices": trained.config.voices,
    }
