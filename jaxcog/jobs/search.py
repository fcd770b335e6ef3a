"""Choose a sweep's points: a grid, a list of them, or a random sample."""

import contextlib
import itertools
import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from jaxcog.config import SAME_WORDS, Config, Settings, check_keys, option_in
from jaxcog.exceptions import JaxcogError
from jaxcog.setting import Code, plain

MAX_POINTS = 1000
_RANGE = re.compile(r"(?P<log>log:)?(?P<low>[-+\d.e]*\d)\.\.(?P<high>[-+\d.e]+)")


def choose_points(
    base: Config,
    vary: Mapping[str, Any],
    listed: Sequence[Mapping[str, Any]],
    random: int,
    earlier: Sequence[Settings] = (),
) -> tuple[dict[str, list], list[Settings]]:
    """Return the values that each key takes, and the distinct points.

    Each listed point is joined with every combination of `vary`, or with `random` draws from it.
    The `earlier` points of a stored sweep come first, if they could have been drawn.
    """
    values = {key: _values(key, given) for key, given in vary.items()}
    keys = list(dict.fromkeys(key for settings in (*listed, values) for key in settings))
    if not keys or not all(values.values()):
        raise JaxcogError("Say what to vary, such as --vary learning_rate=0.003,0.01.")
    check_keys(keys)
    if fixed := [key for key in keys if key in SAME_WORDS]:
        raise JaxcogError(f"{fixed[0]} cannot vary in a sweep: the points' dev words would differ.")
    if both := [key for key in values if any(key in point for point in listed)]:
        raise JaxcogError(f"{both[0]} is set by a point, and so cannot also be varied.")
    if not random and (ranged := [key for key in values if hasattr(values[key], "rvs")]):
        raise JaxcogError(f"{ranged[0]} is given as a range, so add --random N to draw N points.")
    size = (random or math.prod(map(len, values.values()))) * (len(listed) or 1)
    if not 0 < size <= MAX_POINTS:
        raise JaxcogError(f"This grid has {size:,} points, and the limit is {MAX_POINTS:,}.")
    combined = (
        _drawn(values, random)
        if random
        else [dict(zip(values, one)) for one in itertools.product(*values.values())]
    )
    points: dict[Config, Settings] = {}
    for point in ({**given, **drawn} for given in listed or [{}] for drawn in combined):
        config = base.replace(**point)
        for key in point:
            _check_alike(key, config.value_of(key), points.get(config, {}).get(key))
        points.setdefault(config, {key: config.value_of(key) for key in point})
    chosen = list(points.values())
    if random and earlier:
        lists = {key: given for key, given in values.items() if isinstance(given, list)}
        chosen = _extended(earlier, chosen, base.replace(**chosen[0]), lists)
    configs = [base.replace(**point) for point in chosen]
    return {key: list(dict.fromkeys(c.value_of(key) for c in configs)) for key in keys}, chosen


def _extended(
    earlier: Sequence[Settings], drawn: list[Settings], base: Config, lists: Mapping[str, list]
) -> list[Settings]:
    """Fill up some stored points with new ones. More draws from a grid may begin otherwise."""
    possible = [item for point in drawn for item in point.items()]
    for key, given in lists.items():
        for value in given:
            with contextlib.suppress(JaxcogError):  # it may not suit the first point's other values
                possible.append((key, base.replace(**{key: value}).value_of(key)))
    known = {(key, json.dumps(value)): value for key, value in possible}
    try:
        kept = [{key: known[key, json.dumps(v)] for key, v in point.items()} for point in earlier]
    except KeyError:
        return drawn
    if set(map(tuple, kept)) != set(map(tuple, drawn)):
        return drawn
    return [*kept, *(point for point in drawn if point not in kept)][: len(drawn)]


def _check_alike(key: str, value: Any, other: Any) -> None:
    if isinstance(value, Code) and isinstance(other, Code) and value.given != other.given:
        raise JaxcogError(
            f"Two values of {key} are both called {value}, so the runs could not be told apart. "
            "Define each as a function or a class with a name of its own."
        )


def _values(key: str, given: Any) -> Any:
    """Return a list of values, or a SciPy distribution to draw them from."""
    if hasattr(given, "rvs"):
        return given
    given = given.split(",") if isinstance(given, str) else plain(given)
    given = list(given) if isinstance(given, Iterable) else [given]
    if len(given) != 1 or not (span := _RANGE.fullmatch(str(given[0]).replace(" ", ""))):
        return given
    from scipy import stats

    try:
        low, high = float(span["low"]), float(span["high"])
    except ValueError:
        low = high = math.nan
    if not low < high or (span["log"] and low <= 0):
        raise JaxcogError(f"{key}={given[0]} is no range. Write 0.1..0.3, or log:0.001..0.1.")
    if span["log"]:
        return stats.loguniform(low, high)
    has_whole_ends = re.fullmatch(r"[-+\d]+", span["low"] + span["high"])
    if _is_whole(key) or (option_in(key) and has_whole_ends):
        return stats.randint(int(low), int(high) + 1)
    return stats.uniform(low, high - low)


def _drawn(values: Mapping[str, Any], count: int) -> Sequence[Settings]:
    """Draw the same points each time, so that the sweep can be resumed."""
    from sklearn.model_selection import ParameterSampler

    def rounded(key: str, value: Any) -> Any:
        if not hasattr(values[key], "rvs") or not isinstance(value, float):
            return value
        return round(value) if _is_whole(key) else float(f"{value:.3g}")

    sampler = ParameterSampler(values, count, random_state=0)
    sampler.n_iter = len(sampler)  # a small grid has no more
    return [{key: rounded(key, point[key]) for key in values} for point in sampler]


def _is_whole(key: str) -> bool:
    return type(getattr(Config, key, None)) is int
