import itertools
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.family import family
from jaxcog import Config
from jaxcog.data.selection import scored_directions, trained_corpus
from jaxcog.data.splits import Splitter
from jaxcog.engine.setups import Wiring, routes_for
from jaxcog.engine.train.replica import Replica
from jaxcog.engine.train.schedule import BUCKET_PRICE, Schedule, choose_buckets, shape_of


def schedule_for(languages=3, **settings):
    config = Config(block_size=8, **settings)
    corpus = trained_corpus(family(languages, 200, coverage=0.4), config)
    wiring = Wiring(routes_for(config.setup, scored_directions(corpus, config)))
    shape = shape_of(corpus, wiring, config, corpus.lengths + 1, is_looped=True)
    replica = Replica(config, 0, 0, Splitter(corpus, config)(0), None)
    return Schedule(replica, wiring, shape, corpus.lengths + 1)


@pytest.mark.parametrize(
    ("setup", "routes", "models", "slots"),
    [
        ("bi-nmt", 9, 9, (18, 9, 9)),
        ("bi-nmt+m", 15, 9, (24, 15, 9)),
        ("m-nmt", 6, 1, (6, 3, 3)),
        ("m-nmt+m", 9, 1, (6, 3, 3)),
        ("shared_emb", 9, 1, (1, 3, 3)),
        ("shared_all", 9, 1, (1, 1, 1)),
    ],
)
def test_setup_has_its_slots_and_an_epoch_is_one_pass(setup, routes, models, slots):
    schedule = schedule_for(setup=setup, sampling="proportional")
    wiring = schedule.wiring
    assert (len(wiring.routes), len(wiring.models), tuple(map(len, wiring.slots.values()))) == (
        routes,
        models,
        slots,
    )
    blocks = schedule.epoch(0, schedule.steps(0))
    is_row = blocks.source >= 0
    drawn = Counter(zip(blocks.source[is_row].tolist(), blocks.target[is_row].tolist()))
    assert drawn == Counter(tuple(pair) for own in schedule.pairs for pair in own.tolist())
    longest = np.where(is_row, schedule.lengths[blocks.target], 0).max(-1)
    assert (np.array((0, *schedule.shape.lengths))[blocks.bucket] >= longest).all()
    for model, bucket in zip(blocks.model, blocks.bucket):  # no step holds two updates of one model
        assert np.bincount(model[bucket > 0]).max() <= schedule.shape.width


def test_round_robin_takes_one_block_of_every_direction_in_each_update():
    schedule = schedule_for(sampling="round_robin")
    blocks = schedule.epoch(0, schedule.steps(0))
    assert len(blocks.bucket) == -(-max(map(len, schedule.pairs)) // 8)
    assert (blocks.bucket > 0).all()
    assert all(len(np.unique(slots, axis=0)) == 9 for slots in blocks.slots)


def test_temperature_lies_between_proportional_and_round_robin():
    rules = ("proportional", "temperature", "round_robin")
    totals = [schedule_for(sampling=rule, temperature=0.5).quotas[0].sum() for rule in rules]
    assert totals[0] < totals[1] < totals[2]


def test_a_phone_weighs_the_same_in_short_and_long_updates():
    schedule = schedule_for(sampling="proportional")
    blocks = schedule.epoch(0, schedule.steps(0))
    is_row = blocks.target >= 0
    lengths = np.where(is_row, schedule.lengths[blocks.target], 0).sum((1, 2)) / is_row.sum((1, 2))
    assert lengths.max() > 1.2 * lengths.min()
    usual = schedule.lengths[blocks.target[is_row]].mean()
    assert blocks.weight[:, 0] / lengths == pytest.approx(1 / usual)


def test_43_languages_need_no_wider_step_than_3():
    assert schedule_for(43).shape[:2] == schedule_for(3).shape[:2] == (8, 1)


def test_a_small_model_gets_more_epochs():
    schedule = schedule_for(setup="bi-nmt", updates=100)
    assert (
        schedule.epochs[np.argmin(schedule.updates)] > schedule.epochs[np.argmax(schedule.updates)]
    )
    last = schedule.epoch(schedule.epochs.max() - 1, 50)
    assert set(last.model[last.bucket > 0]) == set(
        np.flatnonzero(schedule.epochs == schedule.epochs.max())
    )


@given(st.lists(st.integers(0, 10**5), min_size=1, max_size=7), st.integers(1, 4))
def test_buckets_equal_brute_force(counts, most):
    counts = np.array([0, *counts, 1])

    def cost(ends):
        return BUCKET_PRICE * len(ends) + sum(
            n * min(e for e in ends if e >= size) for size, n in enumerate(counts)
        )

    last = len(counts) - 1
    options = [
        (*ends, last) for n in range(most) for ends in itertools.combinations(range(1, last), n)
    ]
    assert cost(choose_buckets(counts, most)) == min(map(cost, options))


def test_an_update_can_take_several_blocks_of_one_direction():
    one, three = (
        schedule_for(setup="bi-nmt", directions="L0>L1", direction_blocks=n) for n in (1, 3)
    )
    blocks = three.epoch(0, three.steps(0))
    assert blocks.bucket.shape == (-(-one.steps(0) // 3), 3)
    assert sorted(blocks.source[blocks.source >= 0]) == sorted(three.pairs[0][:, 0])
