"""Find the evidence in a run's data for each of its predictions."""

from collections.abc import Sequence

from jaxcog.comparative.evidence import Evidence
from jaxcog.comparative.rows import Reason
from jaxcog.exceptions import JaxcogError
from jaxcog.runs.asking import Asking
from jaxcog.runs.run import Prediction


def reasons(
    asking: Asking, words: Sequence[str], by_word: Sequence[Sequence[Prediction]]
) -> list[Reason]:
    if asking.run.corpus.is_sentences:
        raise JaxcogError("Reasons are sound correspondences, and this run translates sentences.")
    evidence = Evidence(asking.run.corpus)
    return [
        evidence.reason(cognates, row.target, tuple(row.prediction.split()))
        for cognates, rows in zip(asking.cognates(words), by_word)
        for row in rows
    ]
