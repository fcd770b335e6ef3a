"""Search for the list of laws that explains the reflexes most briefly, by simulated annealing.

A law may enter anywhere in the list, so it can feed or bleed the others. It stays only while it
saves more than it costs to state. At first laws cost more, so that the widest ones come first.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from typing import NamedTuple

import numpy as np
from jaxtyping import Int
from joblib import cpu_count

from jaxcog.comparative.laws import moves, prices, shapes
from jaxcog.comparative.laws.cascade import Cascade
from jaxcog.comparative.laws.fit import NONE, Fit, Scratch, change, gain_of
from jaxcog.comparative.laws.notation import Law
from jaxcog.comparative.laws.rewriting import Program
from jaxcog.comparative.laws.sounds import as_sounds
from jaxcog.comparative.laws.space import Space
from jaxcog.data.corpus import Phones

MOST_LAWS, MOST_WORDS, MOST_SITES = 200, 4000, 2000
BATCH = 32  # moves that are worked out side by side, so the laws do not depend on the cores
FEWEST_STEPS, MOST_STEPS, STEPS_A_NAT = 2000, 120_000, 15.0  # The more has changed, the more steps.
SHORT = 20_000  # steps of a search that is worth repeating
STARTS, RESAMPLES = 4, 10  # of a short search, which starts again in case it got stuck
RESAMPLED_STEPS = 1 / 3  # of a search's: enough to find its firm laws again
COOLING = 0.9  # the share of the steps over which a law's weight falls
THREADED = 300  # words, from which a batch outlasts the handing over
Words = Int[np.ndarray, "word"]


class Tuning(NamedTuple):
    first_weight: float  # what a law's price is multiplied by
    last_weight: float
    noise: float  # nats by which a change may be worse, at first
    extra: float  # nats for a phone too many. Where much has changed, later laws may need it.
    wrong: float  # nats for any error in a word


SIZES, TUNINGS = (250, 800), (Tuning(2.0, 1.3, 1.5, 1.5, 3.0), Tuning(5.0, 0.55, 5.0, 0.6, 2.0))


class Search:
    """`Search` finds laws that turn the first word of each pair into the second.

    The `given` ones are among them, unchanged and in their order.
    """

    def __init__(self, pairs: Sequence[tuple[Phones, Phones]], given: Sequence[Law] = ()) -> None:
        pairs = pairs[:: 1 + max(0, len(pairs) - 1) // MOST_WORDS]
        self._sides = [[as_sounds(pair[side]) for pair in pairs] for side in (0, 1)]
        self._given, self._inventory = given, {*chain(*self._sides[0], *self._sides[1])}
        self._all, self._steps = np.arange(len(pairs)), 0
        if pairs:
            self._space = Space(self._inventory, given, MOST_LAWS + BATCH)
            self._tuning = Tuning(*(np.interp(len(pairs), SIZES, own) for own in zip(*TUNINGS)))
            self._credit = prices.credits(self._space.alphabet.symbols, self._tuning.extra)
            self._width = max(map(len, chain(*self._sides))) + 12
            cost = self._start(self._all, self._space.fresh()[0]).costs.sum()
            self._steps = min(MOST_STEPS, FEWEST_STEPS + int(STEPS_A_NAT * cost)) if cost else 0

    def laws(self, effort: float = 1, most_steps: float = np.inf) -> list[Law]:
        """Return the best list of some starts, or of as many as `most_steps` have room for."""
        steps = round(min(effort * self._steps, most_steps))
        if not steps:
            return list(self._given)
        starts = int(min(STARTS, most_steps / steps)) if self._steps <= SHORT else 1
        return self._pruned(min(self._runs([self._all] * starts, steps), key=lambda r: r[0])[1])

    def resampled(self, effort: float = 1, count: int | None = None) -> list[list[Law]]:
        """Return the laws of bootstrap samples of the words. A long search has none unasked."""
        count = RESAMPLES * (effort * self._steps <= SHORT) if count is None else count
        if not (count and self._steps):
            return []
        samples = np.random.default_rng(0).choice(self._all, (count, len(self._all)))
        steps = round(effort * max(FEWEST_STEPS, RESAMPLED_STEPS * self._steps))
        return [laws for _, laws in self._runs(list(samples), steps)]

    def _runs(self, samples: Sequence[Words], steps: int) -> list[tuple[float, list[Law]]]:
        threads = min(BATCH, cpu_count() // len(samples)) if len(self._all) >= THREADED else 1

        def run(seed: int) -> tuple[float, list[Law]]:
            return self._run(samples[seed], steps, seed, max(1, threads))

        if len(samples) == 1:  # on the main thread, so that Ctrl-C ends it
            return [run(0)]
        with ThreadPoolExecutor(cpu_count()) as pool:
            return list(pool.map(run, range(len(samples))))

    def _run(self, words: Words, steps: int, seed: int, threads: int) -> tuple[float, list[Law]]:
        """Anneal on some of the words, and return the laws with their cost."""
        program, choices = self._space.fresh()
        spaces = [self._workspace(len(words)) for _ in range(threads)]
        fit, scratch, rng = (
            self._start(words, program),
            spaces[0].scratch,
            np.random.default_rng(seed),
        )
        first, last, loudest, _, _ = self._tuning
        with ThreadPoolExecutor(threads) as pool:
            for step in range(0, steps, BATCH):
                weight = last * (first / last) ** max(0, 1 - step / (COOLING * steps))
                noise = loudest * max(0.0, 1 - 1.1 * step / steps)
                batch = moves.blank(rng.integers(2**31, size=BATCH), fit)
                work = [
                    (fit, choices, space, batch, n, threads, weight, noise)
                    for n, space in enumerate(spaces)
                ]
                others = [pool.submit(moves.propose, *own) for own in work[1:]]
                moves.propose(*work[0])
                for other in others:
                    other.result()
                moves.take(fit, scratch, batch, weight, MOST_LAWS + len(self._given))
        for place in reversed(range(fit.size[0])):
            is_found = fit.order[place] < self._space.slots
            if is_found and gain_of(fit, scratch, place, place + 1, NONE, last, 0.0) >= 0:
                change(fit, scratch, place, place + 1, NONE)
        slots = fit.order[: fit.size[0]]
        laws = [self._space.law(program, choices, slot) for slot in slots]
        return fit.costs.sum() + last * fit.prices[slots].sum(), laws

    def _start(self, words: Words, program: Program) -> Fit:
        """Return the fit of the given laws alone."""
        alphabet, slots = self._space.alphabet, len(self._space.starts)
        sources, targets = (
            alphabet.encode([own[w] for w in words], self._width) for own in self._sides
        )
        bits = 1 << np.unique(alphabet.plain, return_inverse=True)[1] % 63
        fit = Fit(
            program=program,
            starts=self._space.starts,
            prices=np.zeros(slots),
            order=np.arange(slots),
            size=np.zeros(1, int),
            stages=np.zeros((slots + 1, *sources.shape), np.int16),
            bits=bits,
            needs=np.full((slots, 3), -1),
            has=np.zeros((slots + 1, len(words)), int),
            windows=np.full((slots, len(bits)), 0b1111),
            reflexes=alphabet.plain[targets],
            credit=self._credit,
            charges=np.array([sum(prices.LACKING), self._tuning.extra, self._tuning.wrong]),
            costs=np.zeros(len(words)),
        )
        fit.stages[-1], fit.has[-1] = sources, np.bitwise_or.reduce(bits[sources], 1)
        for place, slot in enumerate([*range(self._space.slots, slots), NONE]):
            change(fit, self._workspace(0).scratch, NONE, place, slot)
        return fit

    def _workspace(self, words: int) -> moves.Workspace:
        rows, symbols = np.zeros((3 + words, self._width), np.int16), len(self._credit)
        return moves.Workspace(
            scratch=Scratch(rows[0], rows[1], np.zeros(self._width, np.float32)),
            word=rows[2],
            forms=rows[3:],
            costs=np.zeros(words),
            seen=np.zeros((MOST_SITES, shapes.PLACES), np.int16),
            gains=np.zeros(MOST_SITES),
            sums=np.zeros((shapes.PLACES, symbols + 1)),
            noted=np.zeros(symbols, int),
        )

    def _pruned(self, laws: list[Law]) -> list[Law]:
        """Drop the laws that mend no more words than they spoil."""
        sources, targets = self._sides
        while True:
            cascade = Cascade(laws, sources, self._inventory)
            found = (place for place, law in enumerate(laws) if law not in self._given)
            nets = {place: cascade.effects(place, targets)[1].sum() for place in found}
            if min(nets.values(), default=1) > 0:
                return laws
            del laws[min(nets, key=nets.__getitem__)]
