"""These settings change no weight, so a trained run can be scored again with others."""

from dataclasses import dataclass

from jaxcog.engine.settings import NEURAL
from jaxcog.setting import setting


@dataclass(frozen=True)
class DecodingSettings:
    """These settings say how candidates are searched for and ranked."""

    beam: int = setting(10, "Beam width.", low=1, high=1000)
    n_best: int = setting(10, "Predictions kept per word, at most the beam.", low=1, high=1000)
    length_penalty: float = setting(
        0.0, "Search and rank by log-probability / length to this power.", only=NEURAL
    )
    sources: str = setting(
        "one", "Score a word from one cognate, or from all that it has.", choices=("one", "all")
    )
    reverse: float = setting(
        0.0,
        "Rerank by how well a candidate predicts its cognates: a weight. Not for SMT.",
        only=NEURAL,
    )
    smt_weight: float = setting(
        0.0,
        "Rerank the candidates from one cognate by an SMT system's opinion: a weight.",
        only=NEURAL,
        kw_only=True,
    )
    consensus: bool = setting(False, "Rerank by expected edit distance to the other candidates.")
