"""Run the loss on shapes alone, to learn what a user's code does before anything is compiled."""

import jax
import numpy as np

from jaxcog.data.extras import Extras
from jaxcog.data.vocabulary import END, SPECIALS, START
from jaxcog.engine.bank import Network, Parts
from jaxcog.engine.options import Options
from jaxcog.engine.setups import ROLES
from jaxcog.engine.train.batch import Cost
from jaxcog.engine.train.blocks import Block, Hyperparameters, TokenisedCorpus
from jaxcog.engine.train.loss import objective
from jaxcog.exceptions import JaxcogError
from jaxcog.models.base import Model


def loss_terms(network: Network, extras: Extras) -> tuple[str, ...]:
    """Return the names of the loss's terms, from a user's loss and a model's side losses."""
    if not network.config.loss and network.architecture.side_loss is Model.side_loss:
        return ()
    names = tuple(dry_cost(network, extras).terms)
    for name in names:
        if not f"{name}".isidentifier() or name[0] == "_":
            raise JaxcogError(f"Name a term of the loss with letters and _, and not {name!r}.")
    return names


def dry_cost(network: Network, extras: Extras, options: Options | None = None) -> Cost:
    """Trace the loss of a block that holds the corpus's first form twice."""
    rows, zero = np.zeros(2, np.int32), np.int32(0)
    size = network.shapes["embedding"]["table"][0]
    data = TokenisedCorpus(
        np.array([SPECIALS, END], np.int32),
        np.array([0, 2], np.int32),
        np.ones((1, size), bool),
        np.array([START], np.int32),
        rows[:1],
    )
    block = Block(zero, zero, zero, zero, rows, rows, np.uint32(0), np.float32(0))
    if network.config.joint:
        block = block._replace(language=rows, reads=~np.eye(2, dtype=bool))
    block = block._replace(extras=extras.to_train(rows) or None)

    def cost(
        parts: Parts, data: TokenisedCorpus, hyperparameters: Hyperparameters, block: Block
    ) -> Cost:
        bound = network.with_options(hyperparameters.options).bind(parts)
        return objective(bound, data, hyperparameters, block, 3)

    parts = {role: np.zeros(network.sizes[bank], np.float32) for role, bank in ROLES.items()}
    with jax.enable_x64(False):
        return jax.eval_shape(cost, parts, data, Hyperparameters.of(network.config, options), block)
