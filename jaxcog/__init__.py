"""jaxcog predicts cognates in JAX.

The names in `__all__` are the public API; all else may change.
"""

from importlib.util import find_spec

from jaxcog.analysis.machine import Speed
from jaxcog.api import bench, load, sweep, train
from jaxcog.config import Config
from jaxcog.exceptions import JaxcogError, JaxcogWarning
from jaxcog.jobs.sweeps import Point
from jaxcog.metrics.rows import Score
from jaxcog.runs.run import Prediction, Run

__all__ = [
    "Config",
    "JaxcogError",
    "JaxcogWarning",
    "Point",
    "Prediction",
    "Run",
    "Score",
    "Speed",
    "bench",
    "load",
    "sweep",
    "train",
]

if find_spec("jaxcog.sentences"):  # a fork may delete that package
    from jaxcog.sentences.task import register

    register()
