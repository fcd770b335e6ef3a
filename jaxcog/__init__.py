"""jaxcog predicts cognates in JAX.

The names in `__all__` are the public API; all else may change.
"""

from importlib.util import find_spec

from jaxcog.analysis.machine import Speed
from jaxcog.analysis.rows import Comparison, Confusion, Difference, Measure, Mistakes, Probed
from jaxcog.api import (
    bench,
    build,
    check,
    combine,
    compare,
    convert,
    correspondences,
    errors,
    evaluate,
    extend,
    fill,
    inspect,
    load,
    merge,
    predict,
    probe,
    read_corpus,
    reconstruct,
    report,
    reproduce,
    retrieve,
    score,
    sweep,
    train,
)
from jaxcog.api.outputs import SystemScore
from jaxcog.api.predicting import Predictions
from jaxcog.api.training import Rule
from jaxcog.comparative.rows import Correspondence, Pattern, Reason, Rules, Support
from jaxcog.config import Config
from jaxcog.data.corpus import Corpus, Form, Language
from jaxcog.data.inspection import Inspection
from jaxcog.exceptions import JaxcogError, JaxcogWarning
from jaxcog.filling.rows import DoubtfulForm, Filled, FilledForm
from jaxcog.jobs.sweeps import Point
from jaxcog.metrics.rows import Epoch, EpochEnd, Predicted, Score, SplitPair
from jaxcog.runs.run import Alignment, Encoding, Prediction, Run

__all__ = [
    "Alignment",
    "Comparison",
    "Config",
    "Confusion",
    "Corpus",
    "Correspondence",
    "Difference",
    "DoubtfulForm",
    "Encoding",
    "Epoch",
    "EpochEnd",
    "Filled",
    "FilledForm",
    "Form",
    "Inspection",
    "JaxcogError",
    "JaxcogWarning",
    "Language",
    "Measure",
    "Mistakes",
    "Pattern",
    "Point",
    "Predicted",
    "Prediction",
    "Predictions",
    "Probed",
    "Reason",
    "Rule",
    "Rules",
    "Run",
    "Score",
    "Speed",
    "SplitPair",
    "Support",
    "SystemScore",
    "bench",
    "build",
    "check",
    "combine",
    "compare",
    "convert",
    "correspondences",
    "errors",
    "evaluate",
    "extend",
    "fill",
    "inspect",
    "load",
    "merge",
    "predict",
    "probe",
    "read_corpus",
    "reconstruct",
    "report",
    "reproduce",
    "retrieve",
    "score",
    "sweep",
    "train",
]

if find_spec("jaxcog.sentences"):  # a fork may delete that package
    from jaxcog.sentences.task import register

    register()
