"""jaxcog predicts cognates in JAX.

The names that are imported here are the public API; all else may change.
"""

from importlib.util import find_spec

from jaxcog.analysis.inspection import Inspection
from jaxcog.analysis.rows import Comparison, Confusion, Difference, Measure, Mistakes, Probed
from jaxcog.api.analysis import compare, errors, probe, report
from jaxcog.api.data import build, convert, extend, inspect, read_corpus
from jaxcog.api.laws import laws
from jaxcog.api.linguist import correspondences, fill, reconstruct
from jaxcog.api.outputs import SystemScore, combine, retrieve, score
from jaxcog.api.predicting import Predictions, evaluate, load, predict
from jaxcog.api.study import reproduce
from jaxcog.api.training import PassedCheck, bench, check, merge, sweep, train
from jaxcog.benchmarking.machine import Speed
from jaxcog.comparative.correspondences.rows import (
    Correspondence,
    Etymology,
    Pattern,
    Reason,
    Rules,
    Support,
)
from jaxcog.comparative.laws.rows import Derivation, Laws, SoundLaw
from jaxcog.config import Config
from jaxcog.data.corpus import Corpus, Form, Language
from jaxcog.exceptions import JaxcogError, JaxcogWarning
from jaxcog.filling.rows import DoubtfulForm, Filled, FilledForm
from jaxcog.jobs.ranking import Point
from jaxcog.predicting.run import Alignment, Encoding, Prediction, Run
from jaxcog.results import Epoch, EpochEnd, Evaluation, LayerTime, Predicted, Score, SplitPair

__all__ = sorted(
    name for name, value in vars().items() if getattr(value, "__module__", "").startswith("jaxcog.")
)

if find_spec("jaxcog.sentences"):  # a fork may delete that package
    from jaxcog.sentences.task import register

    register()
