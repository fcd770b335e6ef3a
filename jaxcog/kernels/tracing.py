"""Check whether two functions do the same work, so that a fused kernel may stand in for a layer."""

from collections.abc import Callable
from typing import Any

import jax
from jax.extend.core import JaxprEqn, Literal


def trace_alike(first: Callable[[], Any], second: Callable[[], Any]) -> bool:
    """Tell whether both apply the same operations to the same arrays, reshapes aside."""
    traced, shapes = jax.make_jaxpr(
        lambda: (jax.tree.leaves(first()), jax.tree.leaves(second())), return_shape=True
    )()
    # An effect is something like a print, which a kernel would leave out.
    if traced.effects or len(shapes[0]) != len(shapes[1]):
        return False
    numbers: dict[Any, int] = {}  # one for each distinct operation on distinct operands
    origins: dict[Any, Any] = {}

    def origin(x: Any) -> Any:
        return repr(x.val) if isinstance(x, Literal) else origins.get(x, x)

    for equation in traced.eqns:
        name, operands = equation.primitive.name, equation.invars
        if _only_reshapes(equation):
            origins[equation.outvars[0]] = origin(operands[0])
            continue
        params = str(equation.params | {"sharding": None})  # which changes no value
        work = name, params, *((origin(x), x.aval.shape) for x in operands)
        for index, result in enumerate(equation.outvars):
            origins[result] = numbers.setdefault((work, index), len(numbers))
    results = [origin(x) for x in traced.jaxpr.outvars]
    return results[: len(results) // 2] == results[len(results) // 2 :]


def _only_reshapes(equation: JaxprEqn) -> bool:
    name, arrays = equation.primitive.name, (*equation.invars, *equation.outvars)
    if name == "broadcast_in_dim":
        return len({getattr(x.aval, "size", None) for x in arrays}) == 1
    # A reshape that has `dimensions` also transposes.
    return name == "squeeze" or (name == "reshape" and equation.params["dimensions"] is None)
