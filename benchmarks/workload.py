"""jaxcog's weights and batches as plain arrays, for the peer."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxcog.data.corpus import Direction
from jaxcog.engine.bank import Banks
from jaxcog.engine.plan import Plan
from jaxcog.engine.setups import ROLES, slot_names
from jaxcog.engine.train import optimiser
from jaxcog.engine.train.blocks import Block
from jaxcog.engine.train.replica import Replica

WORDS_IN_A_BATCH = 256


def named_weights(plan: Plan, banks: Banks) -> dict[str, dict[str, np.ndarray]]:
    """For each role, its arrays with a leading axis of languages."""
    slots = np.array(
        [plan.wiring.indices(slot_names("m-nmt+m", Direction(n, n))) for n in plan.corpus.languages]
    )
    return {
        role: plan.network.unflatten(bank, np.asarray(banks[bank])[slot])
        for (role, bank), slot in zip(ROLES.items(), slots.T)
    }


def batch(replica: Replica, sources: list[int], targets: list[int]) -> dict[str, Any]:
    """Real rows only, longest source first, and padded no further than they need."""
    corpus, lexicon = replica.split.corpus, replica.lexicon
    order = np.argsort(-corpus.lengths[sources], kind="stable")

    def padded(forms: list[int]) -> np.ndarray:
        tokens = np.zeros((len(forms), corpus.lengths[forms].max() + 1), np.int64)
        for row, index in zip(tokens, order):
            word = lexicon.encode(*corpus.forms[forms[index]][:2])
            row[: len(word)] = word
        return tokens

    source, target = (corpus.forms[forms[0]].language for forms in (sources, targets))
    gold, start = padded(targets), lexicon.start(target)
    return {
        "from": corpus.languages.index(source),
        "to": corpus.languages.index(target),
        "source": padded(sources),
        "target": gold,
        "previous": np.column_stack([np.full(len(gold), start), gold[:, :-1]]),
        "tokens": int((gold != 0).sum()),
        "start": start,
        "allowed": lexicon.allowed(target),
    }


def training_batches(replica: Replica, blocks: Block) -> list[list[dict[str, Any]]]:
    """The steps of `blocks`, which is `[step, block]`."""
    rates = np.asarray(optimiser.rate(replica.config, jnp.asarray(blocks.progress)))
    steps = [
        [
            batch(replica, source[source >= 0].tolist(), target[target >= 0].tolist())
            | {"rate": float(rate), "weight": float(weight)}
            for source, target, rate, weight in zip(*step)
            if source[0] >= 0
        ]
        for step in zip(blocks.source, blocks.target, rates, blocks.weight)
    ]
    return [step for step in steps if step]


def dev_batches(replica: Replica) -> list[dict[str, Any]]:
    batches = []
    for direction in replica.split.parts:
        inputs = sorted(
            replica.split.inputs(direction, "dev").items(),
            key=lambda item: replica.split.corpus.lengths[item[0]],
        )
        for first in range(0, len(inputs), WORDS_IN_A_BATCH):
            words = inputs[first : first + WORDS_IN_A_BATCH]
            made = batch(replica, [form for form, _ in words], [golds[0] for _, golds in words])
            batches.append(
                made | {"golds": [" ".join(map(str, row[row != 0][:-1])) for row in made["target"]]}
            )
    return batches


def of_replica(stacked: Any, index: int) -> Any:
    return jax.tree.map(lambda x: x[index], stacked)
