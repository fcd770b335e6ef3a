"""Predict held-out words with any kind of system, and score them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from jaxcog.data.corpus import Direction, Form, Phones
from jaxcog.data.extras import NO_EXTRAS, Extras
from jaxcog.data.predictions import Hypothesis, Query
from jaxcog.data.splits import Split
from jaxcog.metrics.scores import score
from jaxcog.predicting.system import System
from jaxcog.results import GOLD_DIVIDER, Score


class Item(NamedTuple):
    form: Form
    golds: list[Phones]
    others: dict[str, Phones]  # its cognates in other languages, held out as it is


# The words to score, by direction and part.
HeldOutWords = dict[tuple[Direction, str], list[Item]]


def held_out_words(
    split: Split,
    directions: Sequence[Direction],
    parts: Sequence[str] = ("dev", "test"),
    others: Sequence[Direction] = (),
) -> HeldOutWords:
    """Return the words of some directions. Their cognates also come from some `others`."""
    forms, every = split.corpus.forms, dict.fromkeys([*others, *directions])
    cognates = {part: split.cognates(every, part) for part in parts}
    words = {
        part: {
            target: {n: forms[i].phones for n, i in sources.items()}
            for target, sources in all.items()
        }
        for part, all in cognates.items()
    }
    return {
        (direction, part): [
            Item(forms[form], [forms[g].phones for g in golds], words[part].get(golds[0], {}))
            for form, golds in inputs.items()
        ]
        for part in parts
        for direction in directions
        if (inputs := split.inputs(direction, part))
    }


class Results(NamedTuple):
    seed: int
    held_out: HeldOutWords
    answers: list[list[Hypothesis]]

    def scores(self, setup: str) -> list[Score]:
        golds = [item.golds for items in self.held_out.values() for item in items]
        n_best = [[hypothesis.phones for hypothesis in answer] for answer in self.answers]
        figures = score(n_best, golds, [len(items) for items in self.held_out.values()])
        return [
            Score(setup, self.seed, d.source, d.target, part, *values)
            for (d, part), values in zip(self.held_out, figures)
        ]

    def predictions(self) -> Iterator[tuple]:
        """Yield the fields of `Predicted` as plain tuples, which are quicker to make."""
        answers = iter(self.answers)
        for (direction, part), items in self.held_out.items():
            for form, golds, _ in items:
                gold = GOLD_DIVIDER.join(map(" ".join, golds))
                start = self.seed, *direction, part, form.set, " ".join(form.phones), gold
                for rank, (phones, logprob) in enumerate(next(answers), 1):
                    yield (*start, rank, " ".join(phones), logprob)


def copying(seed: int, folds: Iterable[HeldOutWords]) -> list[Score]:
    """Return the test scores between languages of the baseline that gives each word back."""
    held_out: HeldOutWords = defaultdict(list)
    for (direction, part), items in chain.from_iterable(words.items() for words in folds):
        if part == "test" and not direction.is_diagonal:
            held_out[direction, part] += items
    answers = [[Hypothesis(item.form.phones, 0)] for items in held_out.values() for item in items]
    return Results(seed, held_out, answers).scores("copy") if answers else []


def pooled(folds: Sequence[Results]) -> Results:
    """Return a seed's folds as one set of results, so that a direction is scored on all of them."""
    held_out: HeldOutWords = defaultdict(list)
    answers: dict[tuple[Direction, str], list[list[Hypothesis]]] = defaultdict(list)
    for results in folds:
        lists = iter(results.answers)
        for key, items in results.held_out.items():
            held_out[key] += items
            answers[key] += islice(lists, len(items))
    return Results(folds[0].seed, dict(held_out), list(chain.from_iterable(answers.values())))


def decode_held_out(
    system: System,
    seeds: Sequence[int],
    held_out_by_seed: Sequence[HeldOutWords],
    extras: Extras | None = None,
) -> list[Results]:
    """Return each seed's answers, but for the directions that it could not learn."""
    predictor, config = system.predictor, system.config
    held_out_by_seed = [
        {key: items for key, items in held_out.items() if key[0] in known_directions}
        for held_out, known_directions in zip(held_out_by_seed, predictor.directions)
    ]

    def question(item: Item, direction: Direction, learnt: Collection[Direction]) -> tuple:
        source, target = direction
        known: Iterable = [(source, item.form.phones)]
        if config.sources == "all" and source != target:
            others = {n: word for n, word in item.others.items() if (n, target) in learnt}
            known = sorted((others | dict(known)).items())
        return target, item.form if extras else None, *known

    asked = [
        [question(item, d, learnt) for (d, _), items in held_out.items() for item in items]
        for held_out, learnt in zip(held_out_by_seed, predictor.directions)
    ]
    distinct = [list(dict.fromkeys(questions)) for questions in asked]
    queries = [
        [
            Query(dict(known), target, extras.to_predict(form) if extras else NO_EXTRAS)
            for target, form, *known in questions
        ]
        for questions in distinct
    ]
    found = system.predict(queries, min(config.n_best, config.beam))
    answers = [
        list(map(dict(zip(keys, lists)).__getitem__, questions))
        for questions, keys, lists in zip(asked, distinct, found)
    ]
    return [Results(*fields) for fields in zip(seeds, held_out_by_seed, answers)]
