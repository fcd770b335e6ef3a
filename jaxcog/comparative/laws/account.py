"""Find or test the laws between two languages of a corpus, and say what each does to its words."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import product
from typing import TYPE_CHECKING, NamedTuple

from rapidfuzz.distance import Levenshtein

from jaxcog.comparative.alignment.sets import Alignments, shared_columns
from jaxcog.comparative.correspondences.evidence import Evidence
from jaxcog.comparative.laws.cascade import Alphabet, Cascade, derivations
from jaxcog.comparative.laws.items import BOUNDARIES, fits, sounds_in
from jaxcog.comparative.laws.notation import Law
from jaxcog.comparative.laws.rows import Derivation, Laws, SoundLaw
from jaxcog.comparative.laws.sounds import as_sounds, identity, unescaped, unstressed
from jaxcog.comparative.laws.support import forced_order, recurrences
from jaxcog.data.corpus import PARTS, UNSEGMENTED, Direction, Phones, Word
from jaxcog.data.phones import GAP, sounds_of
from jaxcog.exceptions import some, warn

if TYPE_CHECKING:
    from jaxcog.comparative.laws.search import Search

EXAMPLES = 5


class WordPair(NamedTuple):
    old: Phones
    new: Phones
    gloss: str
    part: str


class Reach(NamedTuple):
    changes: list[tuple[str, str]]  # each sound that a law may change, and its result
    classes: dict[str, str]  # the sounds of each class that it names


def _plain(sounds: Phones) -> str:
    return " ".join(unescaped(unstressed(sounds))) or GAP


def shared_morphemes(
    pairs: Iterable[tuple[Word, Word]], align: Callable[[], Alignments]
) -> Iterator[tuple[Phones, Phones]]:
    """Yield each pair's sounds, without the morphemes that only one of its words has."""
    for source, target in pairs:
        old, new = source[1], target[1]
        if sounds_of(old + new) != old + new:
            columns = shared_columns(*align().pair(source, target))
            old, new = (tuple(own[side] for own in columns if own[side] != GAP) for side in (0, 1))
        yield as_sounds(old), as_sounds(new)


class Account:
    """`Account` has one direction's words. Of a word's several reflexes, it takes the nearest."""

    def __init__(self, evidence: Evidence, direction: Direction) -> None:
        corpus, self._align = evidence.corpus, lambda: evidence.align
        rows = corpus.pairs(direction).tolist()
        words = ((corpus.forms[s][:2], corpus.forms[t][:2]) for s, t, _ in rows)
        pairs = shared_morphemes(words, self._align)
        found = defaultdict(list)
        for (source, _, part), (old, new) in zip(rows, pairs):
            word = WordPair(old, unstressed(new), corpus.forms[source].gloss, PARTS[max(part, 0)])
            found[source].append(word)
        nearest = (min(own, key=lambda w: Levenshtein.distance(*w[:2])) for own in found.values())
        self.words = list({(*word[:2], word.part): word for word in nearest if word.old}.values())
        self._training = [word for word in self.words if word.part == "train"]
        self.direction, self.has_split = direction, corpus.has_split
        self._joint = "" if corpus.notation.get(direction.target) == UNSEGMENTED else " "

    @property
    def inventory(self) -> set[str]:
        return {phone for word in self.words for side in word[:2] for phone in side}

    def search(self, given: Sequence[Law] = ()) -> "Search":
        """Prepare a search among the training words alone."""
        from jaxcog.comparative.laws.search import Search

        return Search([word[:2] for word in self._training], given)

    def of(
        self,
        laws: Sequence[Law],
        asked: Sequence[Phones] = (),
        resampled: Sequence[Sequence[Law]] = (),
    ) -> Laws:
        """Return the laws with their evidence. Held-out words are counted, and never shown."""
        self._warn_of_unknown_sounds(laws)
        derived = self._derived(laws, self.words)
        is_right = [one.derived == one.attested for one in derived]
        found = Laws(self._rows(laws, resampled), *self.direction)
        found.resamples = len(resampled)
        for part in PARTS:
            if own := [right for right, word in zip(is_right, self.words) if word.part == part]:
                found.right[part if self.has_split else "all"] = sum(own), len(own)
        marked = zip(derived, is_right, self.words)
        found.unexplained = [
            one for one, right, word in marked if not right and word.part == "train"
        ]
        for word in map(as_sounds, asked):
            known = [own for own in self.words if word in (own.old, unstressed(own.old))]
            found.derivations += self._derived(laws, known or [WordPair(word, (), "", "")])
        return found

    def follow(self, laws: Sequence[Law], pairs: Sequence[tuple[Word, Word]]) -> list[Derivation]:
        """Derive the first word of each pair, to be set against the second."""
        shared = shared_morphemes(pairs, self._align)
        words = [WordPair(old, unstressed(new), "", "") for old, new in shared]
        return self._derived(laws, words)

    def reach(self, laws: Sequence[Law]) -> list[Reach]:
        """Spell out each law, by the sounds that the words have when it applies."""
        alphabet, found = Alphabet.for_laws(laws, [tuple(self.inventory)]), []
        for law, words in zip(laws, derivations(laws, [w.old for w in self.words], self.inventory)):
            phones = sorted({phone for word in words for phone in word})
            changes = []
            for case in law.cases(phones):
                runs = list(product(*([p for p in phones if fits(s, p)] for s in case.target)))
                results = zip(runs, alphabet.results(case, runs))
                changes += [(_plain(old), _plain(new)) for old, new in results if old != new]
            classes = {
                str(sound): _plain(tuple(dict.fromkeys(unstressed(members))))
                for sound in sounds_in((*law.rule.target, *law.rule.around))
                if sound.qualities or sound.letter == "N"
                for members in [tuple(phone for phone in phones if fits(sound, phone))]
            }
            found.append(Reach(list(dict.fromkeys(changes)), classes))
        return found

    def _spelt(self, word: Phones) -> str:
        return self._joint.join(unescaped(word))

    def _derived(self, laws: Sequence[Law], words: Sequence[WordPair]) -> list[Derivation]:
        found, spelt = [], self._spelt
        stages = derivations(laws, [word.old for word in words], self.inventory)
        for word, forms in zip(words, zip(*stages)):
            steps = [(n, spelt(form)) for n, form in enumerate(forms) if n and form != forms[n - 1]]
            ends = spelt(unstressed(forms[-1])), spelt(word.new)
            found.append(Derivation(spelt(word.old), word.gloss, steps, *ends))
        return found

    def _rows(self, laws: Sequence[Law], resampled: Sequence[Sequence[Law]]) -> list[SoundLaw]:
        words, reflexes = self._training, [word.new for word in self._training]
        cascade, *others = (
            Cascade(each, [word.old for word in words], self.inventory)
            for each in (laws, *resampled)
        )
        distances, rows = cascade.distances(cascade.stages[-1], reflexes), []
        forced, counts = forced_order(cascade, reflexes), recurrences(cascade, others)
        for place, law in enumerate(laws):
            changed, effects = cascade.effects(place, reflexes)
            mended, spoilt = changed[effects > 0], changed[effects < 0]
            examples, exceptions = (
                [self._example(cascade, place, index) for index in best[:EXAMPLES]]
                for best in (sorted(some, key=distances.__getitem__) for some in (mended, spoilt))
            )
            recurs = counts[place] / len(others) if others else None
            precedes = forced[place] + 1 if place in forced else None
            row = place + 1, str(law), len(mended), len(spoilt), examples, exceptions
            rows.append(SoundLaw(*row, recurs, precedes))
        return rows

    def _example(self, cascade: Cascade, place: int, index: int) -> str:
        word, stages = self._training[index], cascade.stages[place : place + 2]
        before, after = (cascade.alphabet.decode(stage[[index]])[0] for stage in stages)
        text = " > ".join(dict.fromkeys(map(self._spelt, (word.old, before, after))))
        text += f" ({self._spelt(word.new)})" * (word.new != after)
        return text + f" ‘{word.gloss}’" * bool(word.gloss)

    def _warn_of_unknown_sounds(self, laws: Sequence[Law]) -> None:
        known = {*map(identity, Alphabet.for_laws(laws, [tuple(self.inventory)]).phones)}
        sounds = (s for law in laws for s in sounds_in((*law.rule.target, *law.rule.around)))
        named = {sound.phone for sound in sounds if sound.phone and sound not in BOUNDARIES}
        if strangers := sorted(p for p in named if identity(p) not in known):
            warn(f"No word has these sounds of the laws, and no law makes them: {some(strangers)}.")
