"""Back-translation makes more training data from a run's own output (Sennrich et al. 2016)."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from jaxcog.data.corpus import PARTS, Corpus, Direction, Form, Pair
from jaxcog.data.extras import refuse_extras
from jaxcog.data.predictions import Query
from jaxcog.data.tasks import TASKS
from jaxcog.exceptions import JaxcogError, unknown, warn
from jaxcog.files import atomic_write, check_output
from jaxcog.predicting.queries import read_as_in
from jaxcog.predicting.run import Run
from jaxcog.reading.formats import pairs as pair_files
from jaxcog.reading.formats.text import read_lines
from jaxcog.reading.read import files_of


def extend(run: Run, out: Path, source: str, target: str, file: Path | None, force: bool) -> int:
    """Write a run's data with machine-translated pairs added, and return how many those are."""
    check_output(out, force, is_folder=True, inputs=[*files_of(run.path), *files_of(file or [])])
    corpus = extended(run, source, target, read_lines(file) if file else None)
    task = TASKS.get(corpus.notation[corpus.languages[0]])
    with atomic_write(out) as partial:
        (task or pair_files).write(corpus, partial)
    return (len(corpus.forms) - len(run.corpus.forms)) // 2


def extended(run: Run, source: str, target: str, lines: Sequence[str] | None) -> Corpus:
    """Return the run's data with its first seed's split, and new pairs from `target` to `source`.

    Each has real text on its `source` side: one of `lines`, or by default a training word that has
    no cognate in `target`. The split is fixed so that the run has seen no test word of the result.
    """
    corpus, split = run.corpus, run.split_of(run.config.seeds[0])
    source, target = run.language(source), run.language(target)
    predictor = (system := run.system(run.config.seeds[:1])).predictor
    refuse_extras(predictor.extras, "data extend")
    if (direction := Direction(source, target)) not in predictor.directions[0]:
        raise unknown("direction", str(direction), predictor.directions[0])
    parts = [split.pairs(direction, part) for direction in split.parts for part in PARTS[1:]]
    held_out = np.concatenate(parts)
    if lines is None:
        is_spare = split.is_trained()
        is_spare[held_out] = False
        is_spare[corpus.pairs(direction)[:, 0]] = False
        words = [f.phones for f, ok in zip(corpus.forms, is_spare) if ok and f.language == source]
    else:
        words = list(filter(None, read_as_in(run, lines, source, predictor.inventory(source))))
    secret = {corpus.forms[index][:2] for index in np.unique(held_out)}
    if count := sum((source, word) in secret for word in words):
        warn(f"Left out {count} words that are in the dev or test data.")
        words = [word for word in words if (source, word) not in secret]
    if not words:
        raise JaxcogError(f"There is no {source} text to translate. Give some with --input FILE.")
    found = system.predict([[Query({source: word}, target) for word in words]], 1)[0]
    pairs = [(best[0].phones, word) for word, best in zip(words, found) if best]
    text = f"train_machine_{len(corpus.forms)}"
    added = [
        Form(language, phones, f"{text}:{line}", part="train")
        for line, pair in enumerate(pairs, 1)
        for language, phones in zip((target, source), pair)
    ]
    listed = [
        Pair(s, t, part)
        for route in split.parts
        for part in PARTS
        for s, t in split.pairs(route, part)
    ]
    listed += [
        Pair(i, i + 1, "train") for i in range(len(corpus.forms), len(corpus.forms) + len(added), 2)
    ]
    return replace(corpus, forms=(*corpus.forms, *added), listed=tuple(listed))
