"""Run a probe by its name."""

import importlib
from collections.abc import Sequence
from typing import Any

from jaxcog.analysis.probes.results import PROBES, save_result
from jaxcog.analysis.rows import Probed
from jaxcog.data.extras import refuse_extras
from jaxcog.exceptions import JaxcogError, unknown, warn
from jaxcog.predicting.run import Run
from jaxcog.reading.read import Data


def probe(name: str, runs: Sequence[Run], sets: Data = None, ancestor: str | None = None) -> Probed:
    """Run a probe, and store its result in the first run if that can be written to."""
    if (sets is not None and name != "correspondences") or (ancestor and name != "protoform"):
        raise JaxcogError("--sets is for the correspondences probe, and --ancestor for protoform.")
    options = {"sets": sets} if sets is not None else {"ancestor": ancestor} if ancestor else {}
    result = run_probe(name, runs, **options)
    try:
        save_result(runs[0], name, result)
    except (OSError, JaxcogError) as error:
        warn(f"Could not store the result in {runs[0].path}: {error}")
    return result


def run_probe(name: str, runs: Sequence[Run], **options: Any) -> Probed:
    if name not in PROBES:
        raise unknown("probe", name, PROBES)
    if name != "protoform" and len(runs) > 1:
        raise JaxcogError(f"The {name} probe takes one run.")
    from jaxcog.models.base import counts_languages

    for run in runs:
        run.require_finished()
        if run.corpus.is_sentences:
            raise JaxcogError(f"The probes are about phones, and {run.path} translates sentences.")
        if name != "correspondences" and not run.config.is_neural:
            raise JaxcogError(f"The {name} probe needs an encoder, and {run.path} has none.")
        refuse_extras((predictor := run.system(run.config.seeds).predictor).extras, "a probe")
        if name != "correspondences" and counts_languages(predictor.network.architecture):  # type: ignore[attr-defined]
            raise JaxcogError(f"The {name} probe cannot tell a model its languages.")
    return importlib.import_module(f"{__package__}.{name}").probe(*runs, **options)
