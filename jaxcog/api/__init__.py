"""These are the functions that `import jaxcog` offers: one for each command, and two more.

JAX is imported only once there is work for it.
"""

from jaxcog.api.analysis import compare, errors, probe, report
from jaxcog.api.data import build, convert, extend, inspect, read_corpus
from jaxcog.api.linguist import correspondences, fill, reconstruct
from jaxcog.api.outputs import combine, retrieve, score
from jaxcog.api.predicting import evaluate, load, predict
from jaxcog.api.study import reproduce
from jaxcog.api.training import bench, check, merge, sweep, train

__all__ = [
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
