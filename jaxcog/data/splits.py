"""A split divides pairs into train, dev and test. It depends on the corpus and the seed alone."""

import hashlib
import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from jaxtyping import Bool, Int

from jaxcog.config import Config
from jaxcog.data.corpus import PARTS, Corpus, Direction, Pair
from jaxcog.data.word_pairs import NO_PAIRS, WordPairs
from jaxcog.exceptions import JaxcogError

TRAIN, DEV, TEST, UNUSED = range(4)
PART_NAMES = (*PARTS, "unused")  # The last is neither trained on nor scored.


def rng_for(*identity: object) -> np.random.Generator:
    """Return random numbers that depend on what a thing is, and never on its place in a list."""
    digest = hashlib.sha256("\n".join(map(str, identity)).encode()).digest()
    return np.random.default_rng(int.from_bytes(digest[:16], "little"))


def components(size: int, links: Sequence[tuple[int, int]] | np.ndarray) -> Int[np.ndarray, "size"]:
    """Return a label for each node, shared by the nodes that links connect."""
    from scipy.sparse import coo_array, csgraph  # slow to import, and `predict` has no use for it

    ends = np.array(links, np.int32).reshape(-1, 2).T
    graph = coo_array((np.ones(len(links), bool), tuple(ends)), shape=(size, size))
    return csgraph.connected_components(graph, directed=False)[1]


class Split:
    """A split gives the part that each of a corpus's pairs is in, for each direction.

    `inherited` holds the pairs that the runs which its model starts from have trained on.
    """

    def __init__(
        self,
        corpus: Corpus,
        parts: dict[Direction, Int[np.ndarray, "pair"]],
        inherited: WordPairs = NO_PAIRS,
    ) -> None:
        self.corpus, self.parts, self.inherited = corpus, parts, inherited

    def pairs(self, direction: Direction, part: str) -> Int[np.ndarray, "pair 2"]:
        return self.corpus.pairs(direction)[self.parts[direction] == PART_NAMES.index(part), :2]

    def inputs(self, direction: Direction, part: str) -> dict[int, list[int]]:
        """Return each source form once, with all its right answers."""
        golds: dict[int, list[int]] = defaultdict(list)
        for source, target in self.pairs(direction, part).tolist():
            if target not in golds[source]:
                golds[source].append(target)
        return dict(golds)

    def cognates(self, directions: Iterable[Direction], part: str) -> dict[int, dict[str, int]]:
        """Return each target form in a part, with its first source in each other language."""
        found: dict[int, dict[str, int]] = defaultdict(dict)
        for direction in directions:
            if not direction.is_diagonal:
                for source, target in self.pairs(direction, part).tolist():
                    found[target].setdefault(direction.source, source)
        return dict(found)

    def training_corpus(self) -> Corpus:
        """Return the training pairs between two languages, as a corpus with no other form."""
        between = [direction for direction in self.parts if not direction.is_diagonal]
        pairs = [pair for direction in between for pair in self.pairs(direction, "train").tolist()]
        new = {old: index for index, old in enumerate(np.unique(pairs).tolist())}
        listed = tuple(Pair(new[source], new[target]) for source, target in pairs)
        return replace(self.corpus, forms=tuple(self.corpus.forms[i] for i in new), listed=listed)

    def is_trained(self) -> Bool[np.ndarray, "form"]:
        trained = np.zeros(len(self.corpus.forms), bool)
        for direction in self.parts:
            trained[self.pairs(direction, "train")] = True
        return trained


def check_folds(corpus: Corpus, config: Config) -> None:
    if config.folds and corpus.has_split:
        raise JaxcogError(
            "This data has a split of its own, and folds would train on its test words. Leave out "
            "--folds, or ignore the split's column: --column SPLIT=ignore."
        )
    if config.folds and config.folds > (sets := corpus.set_numbers.max() + 1):
        raise JaxcogError(f"There are {sets} cognate sets, too few for {config.folds} folds.")


def _every_nth(count: int, share: float, rng: np.random.Generator) -> Bool[np.ndarray, "item"]:
    return np.diff(np.floor(np.arange(count + 1) * share + rng.random())) > 0


class Splitter:
    """`Splitter` splits one corpus for any number of seeds."""

    def __init__(self, corpus: Corpus, config: Config) -> None:
        self.corpus = corpus
        self.config = config
        check_folds(corpus, config)

    def __call__(self, seed: int, fold: int = 0) -> Split:
        corpus, seed = self.corpus, self._seed_of(seed)
        if self.config.folds and self.config.split != "mirrored":
            return Split(corpus, self._by_folds(seed, fold))
        if corpus.has_split:
            return Split(corpus, self._given(seed))
        if self.config.split == "pairs":
            return Split(corpus, {d: self._by_pairs(d, seed) for d in corpus.directions})
        if self.config.split == "mirrored":
            ends = itertools.combinations_with_replacement(sorted(corpus.languages), 2)
            parts = {d: p for pair in ends for d, p in self._mirrored(pair, seed, fold).items()}
            return Split(corpus, {direction: parts[direction] for direction in corpus.directions})
        of_form = self._by_sets(seed, self.config.test_share)
        return Split(corpus, {d: of_form[corpus.pairs(d)[:, 0]] for d in corpus.directions})

    def thinned(self, split: Split, seed: int) -> Split:
        """Return a split that trains on `train_share` of its training sets."""
        if self.config.train_share == 1:
            return split
        groups = {d: self.groups[self.corpus.pairs(d)[:, 0]] for d in split.parts}
        trained = np.unique(self.groups[split.is_trained()])
        luck = rng_for("share", self._seed_of(seed)).random(self.groups.max() + 1)
        kept = trained[np.argsort(luck[trained])][
            : math.ceil(self.config.train_share * len(trained))
        ]
        parts = {
            d: np.where((part == TRAIN) & ~np.isin(groups[d], kept), np.int8(UNUSED), part)
            for d, part in split.parts.items()
        }
        return Split(self.corpus, parts, split.inherited)

    def _seed_of(self, seed: int) -> int:
        return seed if self.config.split_seed < 0 else self.config.split_seed

    def _given(self, seed: int) -> dict[Direction, Int[np.ndarray, "pair"]]:
        """Return the data's own split. If that has no dev part, some training sets become one."""
        pairs = {direction: self.corpus.pairs(direction) for direction in self.corpus.directions}
        parts = {d: np.maximum(rows[:, 2], TRAIN).astype(np.int8) for d, rows in pairs.items()}
        if not any((part == DEV).any() for part in parts.values()):
            of_form = self._by_sets(seed, test_share=0)
            for direction, part in parts.items():
                part[(part == TRAIN) & (of_form[pairs[direction][:, 0]] == DEV)] = DEV
        return parts

    def _by_pairs(self, direction: Direction, seed: int) -> Int[np.ndarray, "pair"]:
        sources, of_pair = np.unique(self.corpus.pairs(direction)[:, 0], return_inverse=True)
        return self._shuffled(len(sources), rng_for("pairs", seed, direction))[of_pair]

    def _mirrored(
        self, ends: tuple[str, str], seed: int, fold: int
    ) -> dict[Direction, Int[np.ndarray, "pair"]]:
        """Split two languages' pairs alike in both directions.

        Pairs that share a word stay together, so that no input is both trained on and tested.
        """
        corpus, both = self.corpus, (Direction(*ends), Direction(*ends[::-1]))
        links = [corpus.word_numbers[corpus.pairs(direction)[:, :2]] for direction in both]
        if not len(words := np.concatenate(links).ravel()):
            return dict.fromkeys(both, np.zeros(0, np.int8))
        # The groups are numbered in the order in which their words first occur.
        _, first, inverse = np.unique(words, return_index=True, return_inverse=True)
        nodes = np.argsort(np.argsort(first))[inverse].reshape(-1, 2)
        group = components(len(first), nodes)
        count, rng = group.max() + 1, rng_for("mirrored", seed, *ends)
        parts = (
            self._dealt(rng.permutation(count), np.ones(count, bool), seed, fold)
            if self.config.folds
            else self._shuffled(count, rng)
        )
        return dict(zip(both, np.split(parts[group[nodes[:, 0]]], [len(links[0])])))

    def _shuffled(self, count: int, rng: np.random.Generator) -> Int[np.ndarray, "count"]:
        test, dev = round(count * self.config.test_share), round(count * self.config.dev_share)
        parts = np.repeat(np.array([TEST, DEV, TRAIN], np.int8), [test, dev, count - test - dev])
        return rng.permutation(parts)

    def _by_sets(self, seed: int, test_share: float) -> Int[np.ndarray, "form"]:
        """Take every nth group from a list sorted by which languages a group has.

        Groups with the same rare languages are then neighbours, so that small directions get their
        share too.
        """
        rng = rng_for("sets", seed)
        order = np.lexsort((rng.random(len(self._strata)), self._strata))
        order = order[self._is_small[order]]
        parts = np.full(len(self._strata), TRAIN, np.int8)
        for part, share in ((TEST, test_share), (DEV, self.config.dev_share / (1 - test_share))):
            if len(order) * share >= 0.5:
                is_taken = _every_nth(len(order), share, rng)
                parts[order[is_taken]] = part
                order = order[~is_taken]
        return parts[self.groups]

    def _by_folds(self, seed: int, fold: int) -> dict[Direction, Int[np.ndarray, "pair"]]:
        """Deal the groups out to the folds in the order of `_by_sets`, or else the source words."""
        sources = {d: self.corpus.pairs(d)[:, 0] for d in self.corpus.directions}
        if self.config.split == "sets":
            luck = rng_for("folds", seed).random(len(self._strata))
            of_group = self._dealt(np.lexsort((luck, self._strata)), self._is_small, seed, fold)
            return {direction: of_group[self.groups[forms]] for direction, forms in sources.items()}
        parts = {}
        for direction, forms in sources.items():
            words, of_pair = np.unique(forms, return_inverse=True)
            order = rng_for("folds", seed, direction).permutation(len(words))
            parts[direction] = self._dealt(order, words >= 0, seed, fold)[of_pair]
        return parts

    def _dealt(
        self,
        order: Int[np.ndarray, "item"],
        is_small: Bool[np.ndarray, "item"],
        seed: int,
        fold: int,
    ) -> Int[np.ndarray, "item"]:
        """Return each item's part in the fold of a seed. Only small items serve as dev words."""
        folds, parts = self.config.folds, np.full(len(order), TRAIN, np.int8)
        parts[order[fold::folds]] = TEST
        rest = order[(parts[order] == TRAIN) & is_small[order]]
        share = self.config.dev_share * folds / (folds - 1)
        parts[rest[_every_nth(len(rest), share, rng_for("dev", seed, fold))]] = DEV
        return parts

    @cached_property
    def _is_small(self) -> Bool[np.ndarray, "group"]:
        """Tell which groups are too small a part of the data to swamp a held-out part."""
        sizes = np.bincount(self.groups)
        return sizes <= max(0.03 * sizes.sum(), 3 * np.median(sizes))

    @cached_property
    def groups(self) -> Int[np.ndarray, "form"]:
        """Return each form's group. Cognate sets that share a word pair stay together."""
        forms = self.corpus.forms
        number = {name: i for i, name in enumerate(dict.fromkeys(form.set for form in forms))}
        sets_of_word = defaultdict(set)
        for form in forms:
            sets_of_word[form.language, form.phones].add(number[form.set])
        recurring = defaultdict(list)
        for index, (word, sets) in enumerate(sets_of_word.items()):
            for cognate_set in sets if len(sets) > 1 else ():
                recurring[cognate_set].append((word[0], index))
        first: dict[tuple[int, int], int] = {}
        links = [
            (first.setdefault((a, b), cognate_set), cognate_set)
            for cognate_set, words in recurring.items()
            for (language_a, a), (language_b, b) in itertools.combinations(words, 2)
            if language_a != language_b
        ]
        return components(len(number), links)[[number[form.set] for form in forms]]

    @cached_property
    def _strata(self) -> Int[np.ndarray, "group"]:
        column = {language: index for index, language in enumerate(self.corpus.languages)}
        has = np.zeros((self.groups.max() + 1, len(column)), bool)
        has[self.groups, [column[form.language] for form in self.corpus.forms]] = True
        rarest_first = has[:, np.argsort(has.sum(0), kind="stable")]
        # In Gray-code order neighbours differ least, so a direction's groups lie in long runs.
        return np.unique(np.logical_xor.accumulate(rarest_first, 1), axis=0, return_inverse=True)[1]
