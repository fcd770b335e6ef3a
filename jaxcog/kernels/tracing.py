"""Whether two functions do the same work, so that a fused kernel may stand in for a layer."""

from collections.abc import Callable
from typing import Any

import jax
from jax.extend.core import Literal

_RESHAPES = ("reshape", "squeeze", "broadcast_in_dim")


def trace_alike(first: Callable[[], Any], second: Callable[[], Any]) -> bool:
    """Tell whether both apply the same operations to the same arrays, reshapes aside."""
    traced = jax.make_jaxpr(lambda: (jax.tree.leaves(first()), jax.tree.leaves(second())))()
    numbers: dict[Any, int] = {}  # one for each distinct operation on distinct operands
    origins: dict[Any, Any] = {}

    def origin(x: Any) -> Any:
        return repr(x.val) if isinstance(x, Literal) else origins.get(x, x)

    for equation in traced.eqns:
        name, operands = equation.primitive.name, equation.invars
        if name in _RESHAPES and operands[0].aval.size == equation.outvars[0].aval.size:
            if equation.params.get("dimensions") is None or name == "squeeze":  # or it transposes
                origins[equation.outvars[0]] = origin(operands[0])
                continue
        work = name, str(equation.params), *((origin(x), x.aval.shape) for x in operands)
        for index, result in enumerate(equation.outvars):
            origins[result] = numbers.setdefault((work, index), len(numbers))
    results = [origin(x) for x in traced.jaxpr.outvars]
    return results[: len(results) // 2] == results[len(results) // 2 :]
