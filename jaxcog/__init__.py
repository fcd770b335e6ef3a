"""Cognate prediction in JAX. The names in `__all__` are the public API; all else may change."""

from jaxcog.analysis.machine import Speed
from jaxcog.api import bench, load, sweep, train
from jaxcog.config import Config
from jaxcog.errors import JaxcogError, JaxcogWarning
from jaxcog.runs.run import Prediction, Run
from jaxcog.runs.sweeps import Point
from jaxcog.runs.tables import Score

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
