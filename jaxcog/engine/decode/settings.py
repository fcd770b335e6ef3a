"""Declare the settings of decoding. They change no weight, so a trained run can take others."""

from dataclasses import dataclass

from jaxcog.engine.settings import NEURAL
from jaxcog.setting import setting


@dataclass(frozen=True, kw_only=True)
class DecodingSettings:
    """These settings say how candidates are searched for and ranked."""

    beam: int = setting(10, "Beam width.", low=1, high=1000)
    n_best: int = setting(10, "Predictions kept per word, at most the beam.", low=1, high=1000)
    length_penalty: float = setting(
        0.0,
        "Divide a candidate's log-probability by its length to this power. Higher values favour "
        "longer words.",
        only=NEURAL,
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
        "Rerank by an SMT system's score: a weight. Several cognates need sources=all.",
        only=NEURAL,
    )
    smt_share: float = setting(
        0.0,
        "Pool the candidates with an SMT system's, which get this share of the probability.",
        high=0.95,
        only=NEURAL,
    )
    rerank_margin: float = setting(
        0.0,
        "Save time by not reranking hopeless candidates: those whose log-probability is further "
        "behind the best than this times the greatest reranker's weight. At 0, or with a "
        "length_penalty, all are reranked.",
    )
    consensus: bool = setting(False, "Rerank by expected edit distance to the other candidates.")
