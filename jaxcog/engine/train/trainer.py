"""The training loop runs many replicas, a compiled chunk of steps at a time."""

import copy
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from operator import itemgetter
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int, PyTree

from jaxcog.data.extras import Extras
from jaxcog.data.selection import selecting_metric
from jaxcog.engine.arrays import power_of_two
from jaxcog.engine.bank import Banks, Network
from jaxcog.engine.hardware.devices import Placement, Spread
from jaxcog.engine.hardware.platform import is_looped, platform
from jaxcog.engine.hardware.program import COMPILING, Program
from jaxcog.engine.options import varied_options
from jaxcog.engine.setups import Wiring
from jaxcog.engine.train.blocks import Block, Hyperparameters, TokenisedCorpus
from jaxcog.engine.train.dry import loss_terms
from jaxcog.engine.train.initial import first_weights
from jaxcog.engine.train.joint import JointSchedule, TaskSchedule
from jaxcog.engine.train.loss import objective
from jaxcog.engine.train.replica import Replica
from jaxcog.engine.train.schedule import Schedule, is_one_way_task, shape_of
from jaxcog.engine.train.selection import Best, EpochRecord, Selection, dev_blocks, stack_dev
from jaxcog.engine.train.snapshot import Snapshot, named
from jaxcog.engine.train.step import Step, TrainState
from jaxcog.exceptions import JaxcogError
from jaxcog.results import Epoch

# A chunk is long enough to hide the return to Python, and short enough to answer a signal.
MULTIPLY_ADDS_IN_A_CHUNK = 10**10
ACCELERATOR_FACTOR = 50  # so many times more, over all the replicas of a device
# XLA aborts if a worker waits a minute for another, so blocks larger than this get only one.
MULTIPLY_ADDS_IN_A_WAIT = 3 * 10**10
EXTRAS_IN_A_CHUNK = 2**26  # numbers in extra arrays, which go to the device a chunk at a time


class Outcome(NamedTuple):
    """`Outcome` is what training leaves of one replica, as NumPy arrays."""

    weights: Banks
    best_epoch: Int[np.ndarray, "model"]
    has_diverged: Bool[np.ndarray, "model"]
    history: EpochRecord  # with a leading axis of epochs
    examples: Int[np.ndarray, "epoch"]


class Trainer:
    """`Trainer` trains replicas whose configs differ in `Hyperparameters` alone.

    `fit` drives it.
    """

    def __init__(
        self,
        network: Network,
        wiring: Wiring,
        replicas: Sequence[Replica],
        frozen: tuple[str, ...] = (),
        weights: Sequence[Banks] = (),
        extras: Extras | None = None,
    ) -> None:
        config, corpus = replicas[0].config, replicas[0].split.corpus
        self.config, self.extras = config, extras or Extras(network.extras, corpus, config)
        self.wiring, self.replicas = wiring, replicas
        self.terms = loss_terms(network, self.extras)
        data = [TokenisedCorpus.of(corpus, replica.lexicon) for replica in replicas]
        lengths = [np.diff(resident.offsets) for resident in data]
        self.shape = shape = shape_of(
            corpus, wiring, config, np.max(lengths, 0), is_looped(config.batching)
        )
        per_token = network.sizes["encoder"] + network.sizes["decoder"]
        is_quick = config.block_size * shape.lengths[-1] * per_token < MULTIPLY_ADDS_IN_A_WAIT
        workers = shape.lanes * shape.width if is_quick else 1
        self.placement = placement = Placement(len(replicas), config, workers)
        joint = TaskSchedule if is_one_way_task(corpus, wiring) else JointSchedule
        kind = joint if config.joint else Schedule
        self.schedules = [kind(r, wiring, shape, sizes) for r, sizes in zip(replicas, lengths)]
        self.epochs = int(max(schedule.epochs.max() for schedule in self.schedules))
        self._count_steps()
        tokens = shape.lanes * shape.width * config.block_size * np.mean(lengths[0])
        work = tokens * per_token
        # It does not depend on the count of steps, so that `fill`'s folds share its program.
        self.chunk = power_of_two(int(np.clip(MULTIPLY_ADDS_IN_A_CHUNK // work, 8, 256)))
        if platform() != "cpu":
            work *= placement.padded // placement.devices
            steps = MULTIPLY_ADDS_IN_A_CHUNK * ACCELERATOR_FACTOR // work
            self.chunk = min(power_of_two(max(self.steps)), int(np.clip(steps, 1, 1024)))
        if self.extras:
            rows = len(replicas) * shape.lanes * shape.width * config.block_size
            self.chunk = int(np.clip(EXTRAS_IN_A_CHUNK // (rows * self.extras.size), 1, 8))

        self._step = Step(
            config, network, wiring, objective, shape.lengths, placement, frozen, self.terms
        )
        metric = selecting_metric(corpus, config)
        self._select = Selection(config, network, wiring, placement, metric)
        self.program = Program(placement, self.train_chunk, donate=True)
        self._judge = Program(placement, self.judge, donate=True)
        self._data = placement.put([own.padded() for own in data])
        configs = [replica.config for replica in replicas]
        self._hyperparameters = placement.put(
            list(map(Hyperparameters.of, configs, varied_options(configs)))
        )
        dev = [
            dev_blocks(config, wiring, replica.split, replica.lexicon, self.extras)
            for replica in replicas
        ]
        self._dev = placement.put_stacked(stack_dev(dev))

        weights = weights or first_weights(network, wiring, replicas)
        self.state, self.best = placement.put(
            [(self._step.init(w), self._select.init(w)) for w in weights]
        )
        self.epoch = self.step = 0  # whole epochs done, and steps done of the next
        self.history: list[tuple[EpochRecord, Int[np.ndarray, "replica"]]] = []
        self.stopped = np.zeros(len(replicas), np.int32)  # the epoch after which each was, or 0
        self.examples = 0
        self.seconds = 0.0
        self.is_finished = False

    def chunks(self) -> Iterator[None]:
        """Train to the end, and pause after each chunk. A snapshot taken then resumes exactly."""
        blocks = None
        # Compiled later, it would overlap with training, whose time would then go uncounted.
        self._judge.compiled(*self.to_judge())
        while not self.is_finished:
            start, compiling = time.perf_counter(), COMPILING.seconds
            if blocks is None:
                blocks = self.blocks(self.epoch)
            # Replicas that were saved beside others may stand past the end of their own epoch.
            count = int(np.clip(self.steps[self.epoch] - self.step, 0, self.chunk))
            if count:
                self.state = self.run(self.state, blocks, self.step, count)
            self.step += count
            if self.step >= self.steps[self.epoch]:
                blocks = self._end_epoch()
            self._tally()
            self.seconds += time.perf_counter() - start - (COMPILING.seconds - compiling)
            yield

    def blocks(self, epoch: int) -> Block:
        """Return an epoch as `[replica, step, block]`, with a chunk of empty steps to spare."""
        epochs = [
            schedule.epoch(epoch, self.steps[epoch] + self.chunk) for schedule in self.schedules
        ]
        return jax.tree.map(lambda *x: np.stack(x), *epochs)

    def with_named_layers(self) -> "Trainer":
        """Return a trainer whose program names each layer, for a profiler."""
        named, network = copy.copy(self), copy.copy(self._step.network)
        network.names_layers = True
        named._step = replace(self._step, network=network)
        named.program = Program(self.placement, named.train_chunk, donate=True)
        return named

    @property
    def steps_done(self) -> int:
        return sum(self.steps[: self.epoch]) + self.step

    @property
    def progress(self) -> float:
        return 1.0 if self.is_finished else self.steps_done / sum(self.steps)

    def outcomes(self) -> list[Outcome]:
        best, has_diverged = self.placement.get((self.best, self.state.has_diverged))
        history, examples = jax.tree.map(lambda *x: np.stack(x, 1), *self.history)
        stacked = Outcome(best.weights, best.epoch, has_diverged, history, examples)
        return [jax.tree.map(lambda x, i=i: x[i], stacked) for i in range(self.placement.count)]

    def last_epoch(self) -> list[list[Epoch]]:
        """Return each replica's rows of history for the epoch that has just ended."""
        best, (record, _) = self.placement.get(self.best.epoch), self.history[-1]
        rows = []
        for index, replica in enumerate(self.replicas):
            figures = jax.tree.map(itemgetter((None, index)), record)
            rows.append(replica.history(self.wiring, self.terms, figures, best[index], self.epoch))
        return rows

    def stop(self, is_stopped: Bool[np.ndarray, "replica"]) -> None:
        """End some replicas' training. They keep their best epoch so far."""
        is_active = self.placement.get(self.state.is_active)
        has_more = [schedule.epochs.max() > self.epoch for schedule in self.schedules]
        self.stopped[is_stopped & is_active.any(1) & has_more] = self.epoch
        is_active = is_active & ~is_stopped[:, None]
        self.state = self.state._replace(is_active=self.placement.put_stacked(is_active))
        self._tally()

    def finish_now(self) -> None:
        """End training here, as if this were the end of the last epoch."""
        if self.step:
            self._end_epoch()
        self.is_finished = True

    def snapshot(self) -> Snapshot:
        """Return the replicas' state, which any number of devices can take up."""
        arrays = named(self.placement.get((self.state, self.best)))
        if self.history:
            arrays["records"] = np.array([jax.tree.leaves(record) for record, _ in self.history])
            arrays["examples"] = np.array([examples for _, examples in self.history])
        position = np.array([self.epoch, self.step, self.shape.lanes, self.seconds])
        return arrays | {"stopped": self.stopped.copy(), "position": position}

    def release(self) -> None:
        """Free the device's memory. A trainer refers to itself, and so is not collected soon."""
        self.state = self.best = self._dev = self._data = None

    def restore(self, arrays: Snapshot) -> None:
        both = Spread.part((self.state, self.best), 0)
        names, structure = named(both), jax.tree.structure(both)
        if missing := names.keys() - arrays.keys():
            raise JaxcogError(
                f"The checkpoint has no {min(missing)}, so it was trained with another optimiser."
            )
        stacked = jax.tree.unflatten(structure, [arrays[name] for name in names])
        self.state, self.best = self.placement.put_stacked(stacked)
        self.stopped, terms = arrays["stopped"], len(self.terms)
        records = [
            EpochRecord(loss, bleu, edits, tuple(rest[:terms]), *rest[terms:])
            for loss, bleu, edits, *rest in arrays.get("records", ())
        ]
        self.history = list(zip(records, arrays.get("examples", ())))
        epoch, step, lanes, self.seconds = arrays["position"].tolist()
        self.epoch, self.step = int(epoch), int(step)
        # Another kind of device would choose other lanes, in which `step` means something else.
        self.shape = self.shape._replace(lanes=int(lanes))
        for schedule in self.schedules:
            schedule.shape = self.shape
        self._count_steps()
        self._tally()

    def train_chunk(
        self,
        shared: tuple[Int[Array, ""], Int[Array, "step"]],
        state: TrainState,
        data: TokenisedCorpus,
        hyperparameters: Hyperparameters,
        blocks: Block,
    ) -> TrainState:
        """Run the first steps of a chunk, for the replicas of one device."""
        count, longest = shared

        def train(state: TrainState, data: PyTree, settings: PyTree, blocks: Block) -> TrainState:
            def step(index: Int[Array, ""], state: TrainState) -> TrainState:
                of_step = jax.tree.map(itemgetter(index), blocks)
                return self._step(state, data, settings, of_step, longest[index])

            # At once, a count for each replica would make every step select among the states.
            is_idle = self.placement.is_looped and ~state.is_active.any()
            return jax.lax.fori_loop(0, jnp.where(is_idle, 0, count), step, state)

        return self.placement.over(train, state, data, hyperparameters, blocks)

    def judge(self, epoch: Int[Array, ""], both: tuple[TrainState, Best], *given: PyTree) -> PyTree:
        return *self.placement.over(partial(self._select, epoch), *both, *given), both[0].examples

    def to_judge(self) -> tuple:
        """Return the arguments of `judge`."""
        both = self.state, self.best
        return np.int32(self.epoch), both, self._dev, self._hyperparameters.options

    def _count_steps(self) -> None:
        lasts = sorted({int(last) for schedule in self.schedules for last in schedule.epochs})
        steps = [max(schedule.steps(last - 1) for schedule in self.schedules) for last in lasts]
        self.steps: list[int] = np.repeat(steps, np.diff([0, *lasts])).tolist()  # in each epoch

    def run(self, state: TrainState, epoch: Block, first: int, count: int) -> TrainState:
        """Run at most a chunk of an epoch's steps, in one call to the device."""
        blocks = jax.tree.map(lambda x: x[:, first : first + self.chunk], epoch)
        if self.extras:
            blocks = blocks._replace(extras=self.extras.to_train(blocks.source))
        shared = np.int32(count), blocks.bucket.max((0, 2))
        return self.program(
            shared, state, self._data, self._hyperparameters, self.placement.put_stacked(blocks)
        )

    def _end_epoch(self) -> Block | None:
        """Score the dev words, and return the next epoch, which is drawn while the device works."""
        self.epoch, self.step = self.epoch + 1, 0
        self.state, self.best, *record = self._judge(*self.to_judge())
        blocks = self.blocks(self.epoch) if self.epoch < self.epochs else None
        self.history.append(self.placement.get(tuple(record)))
        return blocks

    def _tally(self) -> None:
        examples, is_active = self.placement.get((self.state.examples, self.state.is_active))
        self.examples = int(examples.sum() + sum(seen.sum() for _, seen in self.history))
        self.is_finished = self.epoch >= self.epochs or (self.step == 0 and not is_active.any())
