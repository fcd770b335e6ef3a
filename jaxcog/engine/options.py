"""An option that changes no shape can differ between the replicas of one program.

A model's code then gets a JAX scalar from `config.option`, where it would get a float.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from jaxtyping import Float

from jaxcog.config import Config
from jaxcog.engine.arrays import AnyArray

Options = dict[str, Float[AnyArray, ""]]


def varied_options(configs: Sequence[Config]) -> list[Options]:
    """Return each config's values of the options in which the configs differ."""
    given = [config.given_options for config in configs]
    names = [name for name in given[0] if any(options[name] != given[0][name] for options in given)]
    return [{name: np.float32(options[name]) for name in names} for options in given]


def with_traced(config: Config, options: Options) -> Config:
    """Return a config whose `option` gives these arrays."""

    class Traced(Config):
        def option(self, name: str, default: Any) -> Any:
            is_traced = name in options and isinstance(default, float)
            return options[name] if is_traced else super().option(name, default)

    # Code that reads one of them in any other way fails, and so never takes another's value.
    hidden = {f"options.{name}": "traced" for name in options}
    return Traced(**config.replace(**hidden).to_dict())
