import contextlib
import gc
import weakref
from functools import cache

import jax
import numpy as np
import optax

from benchmarks.family import family
from jaxcog import Config
from jaxcog.data.selection import trained_corpus
from jaxcog.engine.bank import select
from jaxcog.engine.hardware.devices import Placement
from jaxcog.engine.hardware.program import COMPILING, LOADS_BETWEEN_COLLECTIONS, Program
from jaxcog.engine.plan import Plan
from jaxcog.engine.train import exposure
from jaxcog.engine.train.blocks import Hyperparameters, TokenisedCorpus
from jaxcog.engine.train.loss import objective
from jaxcog.engine.train.trainer import Trainer

BASE = Config(embedding=6, hidden=8, epochs=3, buckets=1, block_size=16, select="edit_distance")


def trainer_for(config, jobs=None, **options):
    plan = Plan(trained_corpus(family(3, 120, coverage=0.8), config), config)
    jobs = jobs or [(config, seed) for seed in config.seeds]
    replicas = [replica for job in jobs for replica in plan.replicas(*job)]
    return plan, replicas, Trainer(plan.network, plan.wiring, replicas, **options)


@cache
def trained(config, jobs=None):
    plan, _, trainer = trainer_for(config, jobs)
    for _ in trainer.chunks():
        pass
    return plan.wiring, trainer.outcomes()


def assert_same(a, b, tolerance=2e-4):
    jax.tree.map(lambda x, y: np.testing.assert_allclose(x, y, atol=tolerance), a, b)


def test_replica_matches_the_same_model_trained_alone():
    """Three replicas on two devices: one device has two, and the other an idle one."""
    other = BASE.replace(learning_rate=0.02, dropout=0.3, weight_decay=0.1, label_smoothing=0.1)
    _, bank = trained(BASE, ((BASE, 0), (other, 7), (BASE.replace(learning_rate=1e38), 1)))
    assert_same(bank[0], trained(BASE.replace(seeds=[0]))[1][0])
    assert_same(bank[1], trained(other.replace(seeds=[7]))[1][0])
    assert [bool(outcome.has_diverged.any()) for outcome in bank] == [False, False, True]
    assert np.abs(bank[0].weights["encoder"] - bank[1].weights["encoder"]).max() > 0.1


def test_bilingual_model_matches_itself_trained_alone():
    config = BASE.replace(setup="bi-nmt+m", seeds=1, clip=0.2, epochs=8, patience=1, start="apart")
    wiring, (together,) = trained(config)
    alone_wiring, (alone,) = trained(config.replace(directions="L2>L1"))
    for bank, slots in alone_wiring.slots.items():
        assert_same(
            together.weights[bank][[wiring.slots[bank][name] for name in slots]],
            alone.weights[bank],
        )
    # Models stopped at different times, each one epoch after its best.
    epochs = np.isfinite(together.history.loss).sum(0)
    assert len(set(epochs)) > 1
    assert (epochs == np.minimum(together.best_epoch + 1, 8)).all()
    assert (together.best_epoch == np.nanargmin(together.history.dev_edit_distance, 0) + 1).all()


def test_step_equals_optax_on_each_used_slot():
    config = BASE.replace(
        seeds=[0], weight_decay=0.1, clip=0.1, schedule="constant", warmup=0, blocks=2, average=0.5
    )
    plan, (replica,), trainer = trainer_for(config)
    weights = jax.tree.map(lambda x: x[0].copy(), trainer.placement.get(trainer.state.weights))
    average = jax.tree.map(np.copy, weights)
    data, epoch = (
        jax.device_put(TokenisedCorpus.of(plan.corpus, replica.lexicon)),
        trainer.blocks(0),
    )

    @jax.jit
    @jax.grad
    def gradient(weights, blocks):
        def one(block):
            return objective(
                plan.network.bind(select(weights, block.slots)),
                data,
                Hyperparameters.of(config),
                block,
                7,
            )

        losses, tokens, _ = jax.lax.map(one, blocks)
        return losses.sum() / tokens.sum()

    adamw, states = optax.adamw(config.learning_rate, weight_decay=0.1), {}
    for step in range(4):
        found = gradient(weights, jax.tree.map(lambda x, step=step: x[0, step], epoch))
        found, _ = optax.clip_by_global_norm(0.1).update(found, None)
        for bank, rows in found.items():
            for slot in np.flatnonzero(np.abs(rows).sum(-1)):
                own, is_first = weights[bank][slot], (bank, slot) not in states
                change, states[bank, slot] = adamw.update(
                    rows[slot], states.get((bank, slot), adamw.init(own)), own
                )
                own += np.asarray(change)
                average[bank][slot] = own if is_first else (average[bank][slot] + own) / 2
    state = trainer.placement.get(trainer.run(trainer.state, epoch, 0, 4))
    assert_same(
        jax.tree.map(lambda x: x[0], (state.weights, state.averages)), (weights, average), 5e-5
    )
    assert len(set(state.banks["encoder"].updates[0])) > 1


def test_accelerator_path_equals_the_loop():
    config = BASE.replace(seeds=3)
    assert_same(trained(config.replace(batching="vmap"))[1], trained(config)[1], 1e-3)


def test_mixed_precision_follows_float32():
    config = BASE.replace(seeds=[0])
    (full,), (half,) = (
        trained(config)[1],
        trained(config.replace(precision="bfloat16", batching="vmap"))[1],
    )
    assert half.weights["decoder"].dtype == np.float32
    assert not np.array_equal(half.history.loss, full.history.loss)
    np.testing.assert_allclose(half.history.loss, full.history.loss, rtol=0.02)


def test_nothing_compiles_after_the_first_epoch_and_no_step_calls_the_host():
    *_, trainer = trainer_for(BASE.replace(seeds=[0]))
    chunks = trainer.chunks()
    while trainer.epoch == 0:
        next(chunks)
    before, events = COMPILING.seconds, []

    def listen(event, *_, **__):
        events.append(event)

    jax.monitoring.register_event_duration_secs_listener(listen)
    with jax.transfer_guard("disallow"):  # all but the explicit ones between chunks
        assert len(list(chunks)) >= 2
    jax.monitoring.unregister_event_duration_listener(listen)
    assert not events
    assert COMPILING.seconds == before


def test_frozen_roles_do_not_move():
    *_, trainer = trainer_for(
        BASE.replace(seeds=[0], weight_decay=0.1), frozen=("source_embedding", "encoder")
    )
    before = jax.tree.map(np.copy, trainer.placement.get(trainer.state.weights))
    next(trainer.chunks())
    moved = jax.tree.map(
        lambda a, b: (a != b).any(-1)[0].tolist(),
        before,
        trainer.placement.get(trainer.state.weights),
    )
    sources = [name.startswith("from") for name in trainer.schedules[0].wiring.slots["embedding"]]
    assert moved == {
        "encoder": [False] * 3,
        "decoder": [True] * 3,
        "embedding": [not s for s in sources],
    }


def test_cognate_model_learns_from_the_rewards_of_its_own_samples(monkeypatch):
    """With the rewards upside down, the same training must do worse: ignored, they would tie."""
    config = BASE.replace(seeds=[0], scheduled_sampling=0.5, self_critical=0.5, epochs=30)
    config, reward = config.replace(learning_rate=0.03), exposure.reward
    (right,) = trained.__wrapped__(config)[1]
    monkeypatch.setattr(exposure, "reward", lambda *a, **k: -reward(*a, **k))
    (wrong,) = trained.__wrapped__(config)[1]
    assert right.history.dev_edit_distance[-1] < 0.85 * wrong.history.dev_edit_distance[-1]


def test_a_list_with_a_few_words_more_has_the_same_shapes():
    def shapes(sets):
        config = Config(seeds=1, hidden=8, embedding=4, select="last", ancestor="")
        plan = Plan(family(2, sets), config)
        trainer = Trainer(plan.network, plan.wiring, plan.replicas(config, 0))
        return trainer.shape, trainer.chunk, jax.tree.map(np.shape, trainer._data)

    assert shapes(100) == shapes(107)


def test_earlier_programs_are_unloaded_while_garbage_is_not_collected():
    placement = Placement(1, Config())
    with contextlib.ExitStack() as undo:
        undo.callback(gc.enable)
        gc.disable()
        first = Program(placement, lambda _, x: x + 1)
        first.itself, gone = first, weakref.ref(first)
        del first
        for size in range(1, 2 + LOADS_BETWEEN_COLLECTIONS):
            Program(placement, lambda _, x: x + 1)((), placement.put([np.zeros(size, np.float32)]))
        assert gone() is None
