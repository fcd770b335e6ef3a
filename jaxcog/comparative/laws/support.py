"""Say how firmly the words support each law of a list, and its place there."""

from collections import Counter
from collections.abc import Iterable, Sequence

from jaxcog.comparative.laws.cascade import Cascade, Rows, differing
from jaxcog.comparative.laws.sounds import unstressed
from jaxcog.data.corpus import Phones

SHARED = 2 / 3  # of their changes, for two laws to count as the same


def recurrences(cascade: Cascade, others: Iterable[Cascade]) -> list[int]:
    """Count for each law the other lists that have one like it, however that is written."""
    ours, counts = _changes(cascade), [0] * len(cascade.laws)
    for theirs in map(_changes, others):
        for place, law in enumerate(ours):
            counts[place] += any(len(law & other) >= SHARED * len(law | other) for other in theirs)
    return counts


def forced_order(cascade: Cascade, reflexes: Sequence[Phones]) -> dict[int, int]:
    """Return for each law's place that of the first later law which it cannot follow.

    It cannot if the words would then end further from their reflexes.
    """
    count, stages, found = len(cascade.laws), cascade.stages, {}
    distances = cascade.distances(stages[-1], reflexes)

    def is_worse(forms: Rows, place: int) -> bool:
        words = differing(forms, stages[place])
        if not len(words):
            return False
        ends = cascade.run(range(place, count), forms[words])
        own = [reflexes[word] for word in words.tolist()]
        return cascade.distances(ends, own).sum() > distances[words].sum()

    for place in range(count):
        without = stages[place]
        for later in range(place + 1, count):
            without = cascade.run([later], without)
            if is_worse(cascade.run([place], without), later + 1):
                found[place] = later
                break
    return found


def _changes(cascade: Cascade) -> list[set[tuple]]:
    """Describe each law by the words that it changes, with the sounds that they lose and gain."""
    found = []
    for place in range(len(cascade.laws)):
        words = cascade.changed_by(place)
        before, after = (
            [Counter(unstressed(form)) for form in cascade.alphabet.decode(stage[words])]
            for stage in cascade.stages[place : place + 2]
        )
        changes = zip(words.tolist(), before, after)
        found.append({(w, frozenset(old - new), frozenset(new - old)) for w, old, new in changes})
    return found
