"""Count the arithmetic that training stands for, from any architecture's own code."""

import math
from collections.abc import Sequence
from functools import partial
from operator import itemgetter

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Jaxpr, jaxprs_in_params

from jaxcog.engine.bank import Network
from jaxcog.engine.setups import ROLES
from jaxcog.engine.train.blocks import NO_FORM, Block
from jaxcog.engine.train.replica import Replica
from jaxcog.models.layers.dropout import Dropout
from jaxcog.models.pure import Context, Pure

# A word's cost is a quadratic in its two lengths, which these six points settle.
_LENGTHS = np.array([(4, 4), (8, 4), (12, 4), (4, 8), (4, 12), (8, 8)])


def training_flops(network: Network, replicas: Sequence[Replica], blocks: Block) -> float:
    """Count the plain model's matmuls on real tokens, with backward as twice forward.

    The output layer counts as wide as the phones that the target language may write.
    """
    each = (jax.tree.map(itemgetter(index), blocks) for index in range(len(replicas)))
    return sum(map(partial(_of_replica, network), replicas, each))


def _of_replica(network: Network, replica: Replica, blocks: Block) -> float:
    corpus, is_real = replica.split.corpus, blocks.target != NO_FORM
    if not is_real.any():
        return 0.0
    sources, targets = (
        np.diff(replica.lexicon.tokens(corpus)[1])[forms[is_real]]
        for forms in (blocks.source, blocks.target)
    )
    allowed = np.array([replica.lexicon.allowed(name).sum() for name in corpus.languages])
    widths = np.broadcast_to(allowed[blocks.language][..., None], is_real.shape)[is_real]
    usual_width = round(np.average(widths, weights=targets))
    plain = Network(network.architecture, network.config, usual_width, network.languages)
    costs = [_forward(plain, *lengths) for lengths in _LENGTHS.tolist()]
    factors = np.linalg.solve(_powers(*_LENGTHS.T), costs)
    return float(3 * 2 * _powers(sources, targets).sum(0) @ factors)


def _powers(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    return np.column_stack([source**0, source, target, source**2, target**2, source * target])


def _forward(network: Network, source: int, target: int) -> int:
    def word(parts: dict) -> jax.Array:
        bound = network.bind(parts)
        memory = Pure(bound.model).encode(bound.source(jnp.ones(source, jnp.int32), 0), Dropout())
        tokens, allowed = jnp.ones(target, jnp.int32), jnp.ones(len(bound.target_embedding), bool)
        given = bound.previous(tokens, 0), memory, Dropout(), Context(tokens, tokens > 0, allowed)
        return bound.logits(Pure(bound.model).sequence(*given))

    parts = {role: np.zeros(network.sizes[bank], np.float32) for role, bank in ROLES.items()}
    with jax.enable_x64(False):
        return _multiply_adds(jax.make_jaxpr(word)(parts).jaxpr)


def _multiply_adds(jaxpr: Jaxpr) -> int:
    total = 0
    for equation in jaxpr.eqns:
        name, params = equation.primitive.name, equation.params
        shapes = [getattr(x.aval, "shape", ()) for x in (*equation.invars, *equation.outvars)]
        if name == "dot_general":
            summed = params["dimension_numbers"][0][0]
            total += math.prod(shapes[-1]) * math.prod(shapes[0][axis] for axis in summed)
        elif name == "conv_general_dilated":
            outputs = shapes[1][params["dimension_numbers"].rhs_spec[0]]
            total += math.prod(shapes[-1]) * math.prod(shapes[1]) // outputs
        trips = params["length"] if name == "scan" else 1
        total += trips * sum(map(_multiply_adds, jaxprs_in_params(params)))
    return total
