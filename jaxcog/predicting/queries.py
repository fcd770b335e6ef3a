"""Turn the words that a user gives into queries to one of a run's systems."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from jaxcog.data.corpus import PHONETIZED, Direction, Phones
from jaxcog.data.extras import Extras, extras_by_word
from jaxcog.data.predictions import Query
from jaxcog.data.selection import scored_directions
from jaxcog.data.tasks import TASKS
from jaxcog.exceptions import JaxcogError, some, unknown
from jaxcog.predicting.loaded import LoadedRun
from jaxcog.reading.inputs import forms_by_language, read_words
from jaxcog.runs.stored import StoredRun

# One word or several. Each is text, or else a list of its phones.
Words = str | Iterable[str | Sequence[str]]


def texts_of(words: Words) -> list[str]:
    """Return words as text. A missing value, such as pandas's NaN, is a blank word."""
    return [
        str(word) if isinstance(word, str) else " ".join(word) if isinstance(word, Iterable) else ""
        for word in ([words] if isinstance(words, str) else words)
    ]


def read_as_in(
    run: StoredRun, words: Sequence[str], language: str, known: set[str], phonetize: bool = False
) -> list[Phones]:
    """Return the phones of typed words, which are read as the run's data was."""
    notation = run.manifest["data"]["notation"][language]
    notation = PHONETIZED if phonetize and notation not in TASKS else notation
    return read_words(words, language, notation, known, run.config)


class QueryBuilder:
    """This reads typed words into queries for one seed of a run, and one fold or all."""

    def __init__(
        self,
        run: LoadedRun,
        source: str | Sequence[str] | None,
        target: str | None,
        seed: int | None,
        fold: int | None,
        phonetize: bool = False,
    ) -> None:
        self.run, self.phonetize = run, phonetize
        self.system = run.system((run.config.seeds[0] if seed is None else seed,), fold)
        self.predictor = self.system.predictor
        if source is None:
            source = list(
                dict.fromkeys(d.source for d in scored_directions(run.corpus, run.config))
            )
            if len(source) > 1:
                raise JaxcogError(f"Name the words' language with --from: {some(source, 20)}.")
        if isinstance(source, str):
            is_one = run.language(source) in run.manifest["data"]["languages"]
            source = [source] if is_one else [name.strip() for name in source.split(",")]
        self.sources = sources = list(map(run.language, source))
        if not sources or len(set(sources)) < len(sources):
            raise JaxcogError(f"Name each source language once, not {sources}.")
        learnt = list(self.predictor.directions[0])
        self.targets = _targets_of(learnt, sources, target and run.language(target))

    @property
    def direction(self) -> Direction:
        if len(self.sources) > 1:
            raise JaxcogError(f"Name one source language here, and not {len(self.sources)}.")
        return Direction(self.sources[0], self.targets[0])

    def read(self, words: Sequence[str], language: str) -> list[Phones]:
        inventory = self.predictor.inventory(language)
        return read_as_in(self.run, words, language, inventory, self.phonetize)

    def cognates(self, words: Sequence[str]) -> list[dict[str, Phones]]:
        """Return each word's known forms, by language."""
        read = map(self.read, forms_by_language(words, self.sources), self.sources)
        return [{n: form for n, form in zip(self.sources, forms) if form} for forms in zip(*read)]

    def queries(self, words: Sequence[str], extras: Mapping[str, Any] | None) -> list[list[Query]]:
        """Return each word's query for each target. A word that has no phones has none."""
        run, kinds, cognates = self.run, self.predictor.extras, self.cognates(words)
        arrays = extras_by_word(kinds, extras or {}, len(words))
        if any(arrays) and not run.corpus.is_sentences:  # pictures are checked by their width
            Extras(kinds, run.corpus, run.config).check_shapes(arrays[0])
        return [
            [Query(known, target, word_extras) for target in self.targets if known]
            for known, word_extras in zip(cognates, arrays)
        ]

    def pairs(
        self, inputs: Words, outputs: Words, extras: Mapping[str, Any] | None
    ) -> list[tuple[Query, Phones] | None]:
        """Return each input with its output, or None for a blank. One word goes with many."""
        inputs, outputs = texts_of(inputs), texts_of(outputs)
        queries, answers = self.queries(inputs, extras), self.read(outputs, self.targets[0])
        queries *= len(outputs) if len(inputs) == 1 else 1
        answers *= len(inputs) if len(outputs) == 1 else 1
        if len(queries) != len(answers):
            raise JaxcogError(f"There are {len(inputs)} inputs for {len(outputs)} outputs.")
        return [(q[0], answer) if q and answer else None for q, answer in zip(queries, answers)]


def _targets_of(
    directions: Sequence[Direction], sources: list[str], target: str | None
) -> list[str]:
    """Return the one target that is asked for, or else all the others that the sources reach."""
    if not directions:
        raise JaxcogError(
            "This seed diverged before it learnt anything. Choose another with --seed, or train "
            "again with a lower learning_rate."
        )
    for source in sources:
        if source not in (known := dict.fromkeys(d.source for d in directions)):
            raise unknown("source language", source, known)
    targets = [
        name
        for name in dict.fromkeys(direction.target for direction in directions)
        if all((source, name) in directions for source in sources)
    ]
    if target is not None and target not in targets:
        raise unknown(f"target language for {', '.join(sources)}:", target, targets)
    return [target] if target is not None else [n for n in targets if n not in sources] or targets
