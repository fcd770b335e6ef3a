import itertools
from collections import Counter

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxcog
from benchmarks.family import family
from jaxcog import Config
from jaxcog.data.corpus import Direction
from jaxcog.data.selection import scored_directions
from jaxcog.data.splits import Splitter
from jaxcog.engine.bank import select
from jaxcog.engine.plan import Plan
from jaxcog.engine.setups import Wiring, routes_for
from jaxcog.engine.train.batch import masked
from jaxcog.engine.train.blocks import NO_FORM, Block, Hyperparameters, TokenisedCorpus
from jaxcog.engine.train.initial import first_weights
from jaxcog.engine.train.joint import JointSchedule, group_size, packing_order
from jaxcog.engine.train.loss import objective
from jaxcog.engine.train.replica import Replica
from jaxcog.engine.train.schedule import shape_of
from jaxcog.engine.train.trainer import Trainer
from jaxcog.jobs.choice import chosen_job
from jaxcog.models import Dropout


@pytest.mark.parametrize("kind", ["sets", "pairs"])
def test_an_epoch_has_each_form_once_and_reads_only_training_pairs(kind):
    corpus = family(4, 150, coverage=0.7)
    config = Config(setup="shared_all", joint=True, split=kind, ancestor="")
    split = Splitter(corpus, config)(0)
    wiring = Wiring(routes_for(config.setup, scored_directions(corpus, config)))
    shape = shape_of(corpus, wiring, config, corpus.lengths, True)
    schedule = JointSchedule(Replica(config, 0, 0, split, None), wiring, shape, corpus.lengths)
    blocks = schedule.epoch(0, schedule.steps(0))
    targets = blocks.target[blocks.target != NO_FORM].tolist()
    assert len(targets) == len(set(targets)) and split.is_trained()[targets].all()
    size = schedule.group_size
    read = {
        (blocks.source[step, block, row - row % size + column], blocks.target[step, block, row])
        for step, block, row, column in np.argwhere(blocks.reads)
        if row % size != column
    }
    trained = {
        (source, target)
        for direction in corpus.directions
        if direction != Direction(direction.source, direction.source)
        for source, target in split.pairs(direction, "train").tolist()
    }
    assert read <= trained and {target for _, target in trained} < set(targets)
    assert len(read) > 0.9 * len(trained)


@pytest.mark.parametrize(("most", "block_size", "size"), [(3, 32, 4), (7, 32, 8), (40, 16, 16)])
def test_a_group_is_the_smallest_divisor_of_the_block_that_holds_the_sets(most, block_size, size):
    assert group_size(np.arange(50).repeat(most), block_size) == size


def test_in_small_groups_a_word_reads_every_cognate_in_some_epoch_and_is_seldom_alone():
    corpus = family(8, 40)
    config = Config(setup="shared_all", joint=True, group_size=4, ancestor="")
    split = Splitter(corpus, config)(0)
    wiring = Wiring(routes_for(config.setup, scored_directions(corpus, config)))
    shape = shape_of(corpus, wiring, config, corpus.lengths, True)
    schedule = JointSchedule(Replica(config, 0, 0, split, None), wiring, shape, corpus.lengths)
    read = Counter(
        (blocks.source[step, block, row - row % 4 + column], blocks.target[step, block, row])
        for epoch in range(60)
        for blocks in [schedule.epoch(epoch, schedule.steps(0))]
        for step, block, row, column in np.argwhere(blocks.reads)
    )
    between = (direction for direction in corpus.directions if not direction.is_diagonal)
    trained = {(*pair,) for direction in between for pair in split.pairs(direction, "train")}
    assert {(source, target) for source, target in read if source != target} == trained
    assert sum(read[form, form] for form in range(len(corpus.forms))) < 0.05 * read.total()


@pytest.mark.parametrize("seed", range(5))
def test_packing_keeps_every_set_and_cuts_few(seed):
    sizes = np.random.default_rng(seed).integers(1, 8, 400)

    def cut(sizes):
        return ((sizes.cumsum() - sizes) // 8 != (sizes.cumsum() - 1) // 8).mean()

    order = packing_order(sizes.tolist(), 8)
    assert sorted(order) == list(range(400)) and cut(sizes[order]) < cut(sizes) / 3


@pytest.mark.parametrize("share", [0, 0.4, 1])
def test_masking_hides_its_share_and_never_the_last_cognate(share):
    reads = np.random.default_rng(0).random((64, 64)) < 0.5
    kept = np.asarray(masked(reads, share, Dropout(jnp.uint32(3), 0.0)))
    assert kept.any(1).all() and not (kept & ~reads).any()
    assert kept.sum() / reads.sum() == pytest.approx(1 - share, abs=0.04)


@pytest.mark.parametrize("sampling", ["temperature", "round_robin"])
def test_an_epoch_of_a_task_has_each_training_pair_once_and_no_other_row(tmp_path, sampling):
    words = ["".join(letters) for letters in itertools.product("ptk", "aiu", "mns", "eo")]
    (tmp_path / "g2p.tsv").write_text("".join(f"{w}\t{' '.join(w[:3])} ə\n" for w in words))
    for data in (tmp_path / "g2p.tsv", jaxcog.read_corpus(tmp_path / "g2p.tsv")):
        job = chosen_job(data, None, {"sampling": sampling, "members": 2})
        plan = Plan(job.corpus, job.config)
        replica = plan.replicas(job.config, 0)[0]
        blocks = Trainer(plan.network, plan.wiring, [replica]).blocks(0)
        rows = np.stack([blocks.source, blocks.target], -1)[blocks.source != NO_FORM]
        pairs = replica.split.pairs(Direction("source", "target"), "train")
        assert sorted(rows.tolist()) == sorted(pairs.tolist())
        assert blocks.source[0, 0].size == 32  # the pairs in four blocks of 16 forms
        assert (job.config.updates, job.config.learning_rate) == (420, 0.015)


@pytest.mark.parametrize(
    ("header", "row", "spelling", "wanted"),
    [
        ("", "{0}\t{1}", "characters", ("source>target",)),
        ("", "{0}\t{1}", "clusters", ("source>target",)),
        ("word\tpronunciation\n", "{0}\t{1}", "characters", ("word>pronunciation",)),
        ("COGID\tA\tB\n", "{2}\t{0}\t{1}", "characters", ()),
    ],
)
def test_a_corpus_trains_the_directions_that_its_file_does(tmp_path, header, row, spelling, wanted):
    words = ["".join(letters) for letters in itertools.product("ptk", "aiu", "mns", "eo")]
    rows = (row.format(w, f"{' '.join(w[:3])} ə", i) for i, w in enumerate(words, 1))
    (path := tmp_path / "words.tsv").write_text(header + "\n".join(rows))
    for data in (path, jaxcog.read_corpus(path, spelling=spelling)):
        assert chosen_job(data, None, {"spelling": spelling}).config.directions == wanted


def test_a_joint_model_s_loss_on_pairs_is_that_on_sets_of_two():
    corpus, config = family(2, 8), Config(setup="shared_all", joint=True, ancestor="", dropout=0)
    plan = Plan(corpus, config)
    replica, zero = plan.replicas(config, 0)[0], np.int32(0)
    weights = first_weights(plan.network, plan.wiring, [replica])[0]
    bound = plan.network.bind(select(weights, np.zeros(4, int)))
    data = jax.tree.map(jnp.asarray, TokenisedCorpus.of(corpus, replica.lexicon))
    pairs = replica.split.pairs(Direction(*corpus.languages[:2]), "train")[:4]
    plain = Block(zero, zero, zero, np.int32(1), *pairs.T, np.uint32(0), np.float32(0))
    sets = plain._replace(
        language=np.tile([0, 1], 4),
        source=pairs.ravel(),
        target=np.where([False, True], pairs, NO_FORM).ravel(),
        reads=np.tile(~np.eye(2, dtype=bool), (4, 1)),
    )
    loss = jax.jit(lambda block: objective(bound, data, Hyperparameters.of(config), block, 14).loss)
    assert float(loss(plain)) == pytest.approx(float(loss(sets)), rel=1e-5) and loss(plain) < 200
