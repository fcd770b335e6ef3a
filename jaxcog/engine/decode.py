"""N-best lists for many words and many seeds, from one compiled beam search."""

from collections.abc import Callable, Sequence

import numpy as np
from jaxtyping import Array, Int

from jaxcog.config import Config
from jaxcog.data.lexicon import Lexicon
from jaxcog.data.predictions import Hypothesis
from jaxcog.data.vocabulary import Vocabulary
from jaxcog.engine.bank import Banks, Network
from jaxcog.engine.beam import IMPOSSIBLE, Beams
from jaxcog.engine.devices import Placement
from jaxcog.engine.queries import Encoded, pack, stack_blocks
from jaxcog.engine.search import QueryBlock, search
from jaxcog.metrics.scores import power_of_two

HYPOTHESES_IN_A_BLOCK = 128
BLOCKS_IN_A_CALL = 64


class Decoder:
    """`weights` holds, for each seed, banks with a leading axis of members."""

    def __init__(
        self,
        config: Config,
        network: Network,
        weights: Sequence[Banks],
        lexicons: Sequence[Lexicon],
    ) -> None:
        self.config, self.network, self.lexicons = config, network, lexicons
        self.placement = Placement(len(weights), config.batching)
        self.weights = self.placement.put(weights)
        self._programs: dict[int, Callable] = {}

    def __call__(
        self, queries: Sequence[Sequence[Encoded]], beam: int
    ) -> list[list[list[Hypothesis]]]:
        """For each seed and each of its queries, the beam's hypotheses, best first."""
        rows = max(1, HYPOTHESES_IN_A_BLOCK // beam)
        packed = [pack(own, lexicon, rows) for own, lexicon in zip(queries, self.lexicons)]
        results: list[list[list[Hypothesis]]] = [[[] for _ in own] for own in queries]
        for shape in sorted(set().union(*packed)):
            most = max(len(own.get(shape, ())) for own in packed)
            size = BLOCKS_IN_A_CALL if self.placement.is_looped else power_of_two(min(most, 1024))
            for first in range(0, most, size):
                calls = [own.get(shape, [])[first : first + size] for own in packed]
                blocks = stack_blocks([[item.block for item in call] for call in calls], size)
                count = np.int32(min(size, most - first))
                found = self._program(beam)(count, self.weights, self.placement.put_stacked(blocks))
                for seed, (tokens, logprob) in enumerate(zip(*self.placement.get(found))):
                    for index, item in enumerate(calls[seed]):
                        vocabulary = self.lexicons[seed].vocabularies[
                            queries[seed][item.queries[0]].target
                        ]
                        words = self._words(vocabulary, Beams(tokens[index], logprob[index]))
                        for query, hypotheses in zip(item.queries, words):
                            results[seed][query] = hypotheses
        return results

    def _program(self, beam: int) -> Callable:
        def decode(count: Int[Array, ""], members: Banks, blocks: QueryBlock) -> Beams:
            def one(block: QueryBlock) -> Beams:
                return search(self.network, members, block, beam)

            return self.placement.over_first(count, one, blocks)

        if beam not in self._programs:
            self._programs[beam] = self.placement.program(decode)
        return self._programs[beam]

    def _words(self, vocabulary: Vocabulary, beams: Beams) -> list[list[Hypothesis]]:
        lengths = (beams.tokens != 0).sum(-1)
        rank = beams.logprob / (lengths + 1.0) ** self.config.length_penalty
        pieces = vocabulary.spell(beams.tokens[..., : lengths.max()])
        return [
            [
                Hypothesis(vocabulary.join(word[k][: size[k]]), logprob[k])
                for k in order
                if logprob[k] > IMPOSSIBLE / 2
            ]
            for word, size, logprob, order in zip(
                pieces,
                lengths.tolist(),
                beams.logprob.tolist(),
                np.argsort(-rank, kind="stable").tolist(),
            )
        ]
