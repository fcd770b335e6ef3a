"""Find or test the laws between two languages of a corpus, and say what each does to its words."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import product
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from jaxcog.comparative.alignment.sets import Alignments, shared_columns
from jaxcog.comparative.correspondences.evidence import Evidence
from jaxcog.comparative.laws.cascade import Alphabet, derivations, run
from jaxcog.comparative.laws.items import BOUNDARIES, fits, sounds_in
from jaxcog.comparative.laws.notation import Law
from jaxcog.comparative.laws.rows import Derivation, Laws, SoundLaw
from jaxcog.comparative.laws.search import MOST_STEPS, find_laws
from jaxcog.comparative.laws.sounds import as_sounds, identity, unescaped, unstressed
from jaxcog.data.corpus import PARTS, Direction, Phones, Word
from jaxcog.data.phones import GAP, UNSEGMENTED, sounds_of
from jaxcog.exceptions import some, warn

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
        self.direction, self.has_split = direction, corpus.has_split
        self._joint = "" if corpus.notation.get(direction.target) == UNSEGMENTED else " "

    @property
    def inventory(self) -> set[str]:
        return {phone for word in self.words for side in word[:2] for phone in side}

    def find(
        self, effort: float, most_steps: int = MOST_STEPS, given: Sequence[Law] = ()
    ) -> list[Law]:
        """Search among the training words alone."""
        return find_laws(
            [word[:2] for word in self.words if word.part == "train"], effort, most_steps, given
        )

    def of(self, laws: Sequence[Law], asked: Sequence[Phones] = ()) -> Laws:
        """Return the laws with their evidence. Held-out words are counted, and never shown."""
        self._warn_of_unknown_sounds(laws)
        derived = self._derived(laws, self.words)
        is_right = [one.derived == one.attested for one in derived]
        found = Laws(self._rows(laws), *self.direction)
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
            runs = (
                (run, alphabet.result(case, run))
                for case in law.cases(phones)
                for run in product(*([p for p in phones if fits(s, p)] for s in case.target))
            )
            changes = ((_plain(old), _plain(new)) for old, new in runs if old != new)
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

    def _rows(self, laws: Sequence[Law]) -> list[SoundLaw]:
        words = [word for word in self.words if word.part == "train"]
        stages, rows = derivations(laws, [word.old for word in words], self.inventory), []
        alphabet, spelt = Alphabet.for_laws(laws, [tuple(self.inventory)]), self._spelt
        for place, law in enumerate(laws):
            before, after = stages[place : place + 2]
            touched = [index for index in range(len(words)) if before[index] != after[index]]
            without = run(
                map(alphabet.step, laws[place + 1 :]), [alphabet.encode(before[i]) for i in touched]
            )
            effects: dict[int, list[tuple[int, str]]] = {1: [], 0: [], -1: []}
            for index, other in zip(touched, map(alphabet.decode, without)):
                word = words[index]
                ours, theirs = (
                    Levenshtein.distance(unstressed(x), word.new)
                    for x in (stages[-1][index], other)
                )
                forms = dict.fromkeys(map(spelt, (word.old, before[index], after[index])))
                text = " > ".join(forms) + (
                    f" ({spelt(word.new)})" if word.new != after[index] else ""
                )
                text += f" ‘{word.gloss}’" if word.gloss else ""
                effects[(theirs > ours) - (theirs < ours)].append((ours, text))
            shown = (
                [text for _, text in sorted(effects[s], key=lambda x: x[0])[:EXAMPLES]]
                for s in (1, -1)
            )
            rows.append(SoundLaw(place + 1, str(law), len(effects[1]), len(effects[-1]), *shown))
        return rows

    def _warn_of_unknown_sounds(self, laws: Sequence[Law]) -> None:
        known = {*map(identity, Alphabet.for_laws(laws, [tuple(self.inventory)]).phones)}
        sounds = (s for law in laws for s in sounds_in((*law.rule.target, *law.rule.around)))
        named = {sound.phone for sound in sounds if sound.phone and sound not in BOUNDARIES}
        if strangers := sorted(p for p in named if identity(p) not in known):
            warn(f"No word has these sounds of the laws, and no law makes them: {some(strangers)}.")
