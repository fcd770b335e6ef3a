"""One compiled beam search gives n-best lists for many words and many seeds."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Array, Float, Int, PyTree

from jaxcog.config import Config
from jaxcog.data.lexicon import Lexicon
from jaxcog.data.predictions import Hypothesis, per_length
from jaxcog.data.vocabulary import PAD, Vocabulary
from jaxcog.engine.arrays import power_of_two
from jaxcog.engine.bank import Banks, Network
from jaxcog.engine.decode.beam import Beams
from jaxcog.engine.decode.block import QueryBlock
from jaxcog.engine.decode.queries import Encoded, Packed, pack, stack_blocks
from jaxcog.engine.decode.search import force, likely_longest, longest_prediction, search
from jaxcog.engine.hardware import memory
from jaxcog.engine.hardware.devices import Placement
from jaxcog.engine.hardware.program import Program
from jaxcog.engine.options import Options
from jaxcog.models.layers.softmax import IMPOSSIBLE

HYPOTHESES_IN_A_BLOCK = 160
BLOCKS_IN_A_CALL = 32
MOST_WORKERS = 8  # for a seed: more would only wait for Python to spell their words
FORCED = 0  # in place of a beam's width: the answers are given


class Way(NamedTuple):
    width: int  # of the beam, or the number of samples, or FORCED
    temperature: float = 1


class Decoder:
    """`weights` holds, for each seed, banks with a leading axis of members."""

    def __init__(
        self,
        config: Config,
        network: Network,
        weights: Sequence[Banks],
        lexicons: Sequence[Lexicon],
        options: Sequence[Options] = (),
    ) -> None:
        self.config, self.network, self.lexicons = config, network, lexicons
        # A seed's workers never need to meet, so each is placed as a replica of its own.
        self.workers = Placement(len(weights), config, MOST_WORKERS).workers
        self.placement = Placement(len(weights) * self.workers, config)
        self.weights = self.placement.put(
            [seed for seed in itertools.zip_longest(weights, options) for _ in range(self.workers)]
        )
        self._programs: dict[Way, Program] = {}
        self._most_blocks = self._last_blocks = BLOCKS_IN_A_CALL  # fewer, once memory has run short

    def __call__(
        self, queries: Sequence[Sequence[Encoded]], width: int, temperature: float = 1
    ) -> list[list[list[Hypothesis]]]:
        """Return the beam's hypotheses, best first, for each seed and each of its queries.

        A query with noise gets samples instead, in the order in which they were drawn.
        """
        cut: list[dict[int, Encoded]] = [{} for _ in queries]

        def read(seed: int, item: Packed, beams: Beams) -> list[list[Hypothesis]]:
            for row in np.flatnonzero((beams.tokens[..., -1] != PAD).any(1)).tolist():
                query = queries[seed][index := item.queries[row]]
                longest = max(map(len, query.cognates.values()))
                if longest_prediction(longest) > beams.tokens.shape[-1]:
                    cut[seed][index] = query
            target = queries[seed][item.queries[0]].target
            lexicon = self.lexicons[seed]
            found = self._words(lexicon.vocabularies[target], beams, item.block.noise is None)
            if lexicon.is_backward:
                return [[Hypothesis(word[::-1], logprob) for word, logprob in own] for own in found]
            return found

        found = self._run(queries, Way(width, temperature), read)
        # The few words that needed more room are searched again, among words twice as long.
        again = [[q._replace(least_length=2 * q.length) for q in own.values()] for own in cut]
        if any(again):
            for of_seed, indices, lists in zip(found, cut, self(again, width, temperature)):
                for index, hypotheses in zip(indices, lists):
                    of_seed[index] = hypotheses
        return found

    def logprobs(self, queries: Sequence[Sequence[Encoded]], least: float) -> list[list[float]]:
        """Return the log-probability of each query's given answer, at `least` so much a token."""

        def read(_seed: int, _item: Packed, found: Float[np.ndarray, "word time"]) -> list[float]:
            return np.where(found > IMPOSSIBLE / 2, found, -np.inf).clip(least).sum(-1).tolist()

        return self._run(queries, Way(FORCED), read)

    def _run(self, queries: Sequence[Sequence[Encoded]], way: Way, read: Callable) -> list[list]:
        """Decode the queries in blocks.

        Where memory runs short, begin again with fewer blocks in a call.
        """
        while True:
            try:
                with memory.exhaustion():
                    return self._run_once(queries, way, read)
            except memory.OutOfDeviceMemory as error:
                if self._last_blocks == 1 or not error.is_on_every_host:
                    raise
                self._most_blocks = max(1, int(self._last_blocks * error.share))

    def _run_once(
        self, queries: Sequence[Sequence[Encoded]], way: Way, read: Callable
    ) -> list[list]:
        rows = max(1, HYPOTHESES_IN_A_BLOCK // (way.width or 2))
        packed = [
            pack(seed_queries, lexicon, rows, is_joint=self.config.joint)
            for seed_queries, lexicon in zip(queries, self.lexicons)
        ]
        results: list[list] = [[None] * len(seed_queries) for seed_queries in queries]
        # One call ahead, so that the device searches while the host spells.
        calls = itertools.chain(self._calls(packed, way), [None])
        for (size, items, found), _ in itertools.pairwise(calls):  # type: ignore[misc]
            self._last_blocks = size  # a call's failure may show only now
            arrays, structure = jax.tree.flatten(self.placement.get(found))
            for replica, share in enumerate(items):
                seed = replica // self.workers
                for item, *block in zip(share, *(x[replica] for x in arrays)):
                    answers = read(seed, item, jax.tree.unflatten(structure, block))
                    for query, answer in zip(item.queries, answers):
                        results[seed][query] = answer
        return results

    def _calls(
        self, packed: Sequence[dict[tuple[int, int], list[Packed]]], way: Way
    ) -> Iterator[tuple[int, list[list[Packed]], Beams]]:
        for shape in sorted(set().union(*packed)):
            shares = [
                seed_blocks.get(shape, [])[worker :: self.workers]
                for seed_blocks in packed
                for worker in range(self.workers)
            ]
            most = max(map(len, shares))
            size = min(
                self._most_blocks,
                BLOCKS_IN_A_CALL if self.placement.is_looped else power_of_two(most),
            )
            if any(kind.is_needed_to_predict for kind in self.network.extras.values()):
                size = min(size, 4)  # extra arrays may be large
            for first in range(0, most, size):
                self._last_blocks = size
                items = [share[first : first + size] for share in shares]
                blocks = self.placement.put_stacked(
                    stack_blocks([[item.block for item in share] for share in items], size)
                )
                count = np.int32(min(size, most - first))
                busy = 1 + max(replica for replica, own in enumerate(items) if own)
                yield size, items, self._program(way)(count, self.weights, blocks, replicas=busy)

    def _program(self, way: Way) -> Program:
        def one(seed: tuple[Banks, Options | None], block: QueryBlock) -> Beams | Array:
            members, network = seed[0], self.network.with_options(seed[1])
            if way.width == FORCED:
                return force(network, members, block)
            penalty, grows = self.config.length_penalty, network.architecture.state_grows
            room = likely_longest(block.source.shape[-1]) if grows else 0
            return search(network, members, block, way.width, penalty, way.temperature, room)

        def decode(count: Int[Array, ""], *stacked: PyTree) -> Beams:
            def replica(seed: PyTree, blocks: QueryBlock) -> Beams:
                return self.placement.over_first(count, partial(one, seed), blocks)

            return self.placement.over(replica, *stacked)

        if way not in self._programs:
            self._programs[way] = Program(self.placement, decode)
        return self._programs[way]

    def _words(
        self, vocabulary: Vocabulary, beams: Beams, is_ranked: bool
    ) -> list[list[Hypothesis]]:
        """Turn beams of tokens into hypotheses of phones.

        There are many hypotheses, so no line of Python runs for each.
        """
        is_phone, is_possible = beams.tokens != PAD, beams.logprob > IMPOSSIBLE / 2
        lengths = is_phone.sum(-1)
        ranks = -per_length(beams.logprob, lengths, self.config.length_penalty)
        order = np.argsort(np.where(is_possible, ranks * is_ranked, np.inf), kind="stable")
        places = order + order.shape[1] * np.arange(len(order))[:, None]
        places = places[is_possible.ravel()[places]]
        ends = lengths.cumsum()[places]
        spans = map(slice, (ends - lengths.ravel()[places]).tolist(), ends.tolist())
        words = map(tuple(vocabulary.spell(beams.tokens[is_phone])).__getitem__, spans)
        pairs = zip(vocabulary.join(words), beams.logprob.ravel()[places].tolist())
        found: list = list(map(tuple.__new__, itertools.repeat(Hypothesis), pairs))
        counts = [0, *is_possible.sum(-1).cumsum().tolist()]
        return [found[start:end] for start, end in itertools.pairwise(counts)]
