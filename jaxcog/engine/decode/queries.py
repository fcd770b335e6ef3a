"""Pack the words to predict into blocks of fixed shape."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Int, PyTree

from jaxcog.data.extras import NO_EXTRAS, WordExtras, stack_extras
from jaxcog.data.lexicon import Lexicon
from jaxcog.engine.arrays import power_of_two
from jaxcog.engine.decode.block import QueryBlock


class Encoded(NamedTuple):
    """`Encoded` is one word to predict.

    `cognates` maps each one's language and slots to its tokens.
    """

    target: str
    cognates: dict[tuple[str, tuple[int, ...]], list[int]]
    answer: list[int] | None = None  # given, where it is to be scored
    extras: WordExtras = NO_EXTRAS
    noise: int | None = None  # given, where answers are to be sampled
    least_length: int = 0  # to pad to

    @property
    def length(self) -> int:
        return max(self.least_length, *map(len, [*self.cognates.values(), self.answer or []]))


class Packed(NamedTuple):
    block: QueryBlock
    queries: list[int]  # the query in each row


def pack(
    queries: Sequence[Encoded],
    lexicon: Lexicon,
    rows: int,
    lengths: Sequence[int] | None = None,
    is_joint: bool = False,
) -> dict[tuple[int, int], list[Packed]]:
    """Group blocks by count of cognates and padded length, so a long word slows only its own.

    Where some words have several cognates, a joint model's blocks all get one count, so that fewer
    shapes are compiled.
    """
    is_mixed = is_joint and any(len(query.cognates) > 1 for query in queries)
    lengths = lengths or [query.length for query in queries]
    groups = defaultdict(list)
    padded_length = {length: power_of_two(length, 16) for length in set(lengths)}
    for index in np.argsort(lengths, kind="stable").tolist():
        query = queries[index]
        alone = next(iter(query.cognates)) if len(query.cognates) == 1 and not is_mixed else None
        groups[query.target, alone, padded_length[lengths[index]]].append(index)
    packed = defaultdict(list)
    keys_of = {
        group: sorted({key for index in members for key in queries[index].cognates})
        for group, members in groups.items()
    }
    for group, members in groups.items():
        (target, _, length), keys = group, keys_of[group]
        count = max(map(len, keys_of.values())) if is_mixed else len(keys)
        count += -count % 4 if count > (1 if is_joint else 4) else 0  # fewer shapes to compile
        slots = keys + keys[:1] * (count - len(keys))
        for first in range(0, len(members), rows):
            in_block = members[first : first + rows]
            words = [[queries[i].cognates.get(key, ()) for i in in_block] for key in keys]
            words += [[]] * (len(slots) - len(keys))
            answers = [queries[i].answer or () for i in in_block]
            noise = [queries[i].noise for i in in_block]
            block = QueryBlock(
                np.array([key[1] for key in slots], np.int32),
                np.stack([padded(cognates, rows, length) for cognates in words]),
                np.array([lexicon.start(key[0]) for key in slots], np.int32),
                lexicon.allowed(target),
                np.int32(lexicon.start(target)),
                np.array([[*map(lexicon.number, (key[0], target))] for key in slots], np.int32),
                padded(answers, rows, length) if any(answers) else None,
                stack_extras([queries[index].extras for index in in_block], rows),
                None if None in noise else np.resize(np.array(noise, np.uint32), rows),
            )
            packed[len(slots), length].append(Packed(block, in_block))
    return dict(packed)


def padded(words: Sequence[Sequence[int]], rows: int, length: int) -> Int[np.ndarray, "row length"]:
    tokens = np.zeros((rows, length), np.int32)
    is_token = np.arange(length) < np.fromiter(map(len, words), int)[:, None]
    tokens[: len(words)][is_token] = list(chain.from_iterable(words))
    return tokens


def stack_blocks(replicas: Sequence[Sequence[PyTree]], count: int) -> PyTree:
    """Return arrays `[replica, block, ...]`, padded to `count` with blocks of zeros."""
    example = next(block for blocks in replicas for block in blocks)
    stacked = jax.tree.map(lambda x: np.zeros((len(replicas), count, *x.shape), x.dtype), example)
    fields: list[Int[np.ndarray, "replica block ..."]] = jax.tree.leaves(stacked)
    for replica, blocks in enumerate(replicas):
        for index, block in enumerate(blocks):
            for field, value in zip(fields, jax.tree.leaves(block)):
                field[replica, index] = value
    return stacked
