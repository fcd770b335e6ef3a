"""Predict held-out words with any kind of system, and score them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from jaxcog.config import Config
from jaxcog.data.corpus import Corpus, Direction, Form, Phones
from jaxcog.data.predictions import Hypothesis, Predictor, Query
from jaxcog.data.splits import Split
from jaxcog.metrics.scores import score
from jaxcog.runs.tables import GOLD_DIVIDER, Predicted, Score


class Item(NamedTuple):
    form: Form
    golds: list[Phones]


# The words to score, by direction and part.
Exam = dict[tuple[Direction, str], list[Item]]


def exam_of(
    split: Split, directions: Sequence[Direction], parts: Sequence[str] = ("dev", "test")
) -> Exam:
    corpus: Corpus = split.corpus
    return {
        (direction, part): [
            Item(corpus.forms[form], [corpus.forms[gold].phones for gold in golds])
            for form, golds in inputs.items()
        ]
        for part in parts
        for direction in directions
        if (inputs := split.inputs(direction, part))
    }


class Results(NamedTuple):
    seed: int
    exam: Exam
    answers: list[list[Hypothesis]]

    def scores(self, setup: str) -> list[Score]:
        golds = [item.golds for items in self.exam.values() for item in items]
        n_best = [[hypothesis.phones for hypothesis in answer] for answer in self.answers]
        figures = score(n_best, golds, [len(items) for items in self.exam.values()])
        return [
            Score(setup, self.seed, d.source, d.target, part, *own)
            for (d, part), own in zip(self.exam, figures)
        ]

    def predictions(self) -> Iterator[Predicted]:
        answers = iter(self.answers)
        for (direction, part), items in self.exam.items():
            for form, golds in items:
                gold = GOLD_DIVIDER.join(map(" ".join, golds))
                start = self.seed, *direction, part, form.set, " ".join(form.phones), gold
                for rank, (phones, logprob) in enumerate(next(answers), 1):
                    yield Predicted(*start, rank, " ".join(phones), logprob)


def sit(
    predictor: Predictor, seeds: Sequence[int], exams: Sequence[Exam], config: Config
) -> list[Results]:
    """Each seed's answers to its exam, less the directions that it could not learn."""
    exams = [
        {key: items for key, items in exam.items() if key[0] in own}
        for exam, own in zip(exams, predictor.directions)
    ]
    queries = [
        [
            Query({d.source: item.form.phones}, d.target)
            for (d, _), items in exam.items()
            for item in items
        ]
        for exam in exams
    ]
    answers = predictor.predict(queries, min(config.n_best, config.beam))
    return [Results(*own) for own in zip(seeds, exams, answers)]
