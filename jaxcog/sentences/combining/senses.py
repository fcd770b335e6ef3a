"""SHEF's re-ranking prefers the candidate that translates ambiguous words in the likely sense."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from jaxcog.data.corpus import Corpus, Direction, Phones
from jaxcog.data.splits import DEV, TEST
from jaxcog.exceptions import JaxcogError
from jaxcog.sentences.combining.candidates import Pool
from jaxcog.sentences.metrics.meteor import stemmer
from jaxcog.smt.words import Words

PLAIN = "_"  # the label of a word that is not ambiguous
FEWEST_USES, LEAST_SHARE = 5, 0.1  # of a translation, to count as a sense


class Senses:
    """A word is ambiguous if word alignment finds it two stems in the training sentences."""

    def __init__(self, corpus: Corpus, direction: Direction) -> None:
        self.stem = stemmer(direction.target)
        self.pairs = [row for row in corpus.pairs(direction).tolist() if row[2] != TEST]
        sources = [corpus.forms[source].phones for source, *_ in self.pairs]
        stems = [tuple(map(self.stem, corpus.forms[row[1]].phones)) for row in self.pairs]
        linked = _translations(sources, stems)
        counts: dict[str, Counter] = defaultdict(Counter)
        for words, links, (*_, part) in zip(sources, linked, self.pairs):
            for place, stem in links.items() if part != DEV else ():
                counts[words[place]][stem] += 1
        self.of: dict[str, list[str]] = {}  # most frequent first
        for word, uses in counts.items():
            least = max(FEWEST_USES, LEAST_SHARE * uses.total())
            is_grammar = len(word) <= 3 and uses.total() > len(sources) / 50
            senses = [stem for stem, count in uses.most_common() if count >= least]
            if len(senses) > 1 and not is_grammar:
                self.of[word] = senses
        if not self.of:
            raise JaxcogError(f"The training sentences show no ambiguous word in {direction}.")
        self.labels = [
            tuple(
                links[i] if links.get(i) in self.of.get(w, ()) else PLAIN
                for i, w in enumerate(words)
            )
            for words, links in zip(sources, linked)
        ]

    def most_frequent(self, words: Phones) -> list[str]:
        return [self.of[word][0] for word in words if word in self.of]

    def choose(self, pool: Pool, wanted: Sequence[str]) -> str:
        stems = [set(map(self.stem, text.split())) for text in pool.texts]
        return pool.best([sum(sense in its_stems for sense in wanted) for its_stems in stems])


def _translations(sources: list[Phones], targets: list[Phones]) -> list[dict[int, str]]:
    """Return the word that both directions' alignments give each place in a source."""
    from jaxcog.smt.alignment import align_one_way, is_agreed  # which imports Numba

    letter: dict[str, str] = defaultdict(lambda: chr(0x10000 + len(letter)))
    a, b = (
        Words.of(["".join(map(letter.__getitem__, sentence)) for sentence in side])
        for side in (sources, targets)
    )
    forward = align_one_way(a, b)
    origins, is_linked = forward.tolist(), is_agreed(forward, align_one_way(b, a)).tolist()
    return [
        {origins[j] - start: word for j, word in enumerate(words, first) if is_linked[j]}
        for words, start, first in zip(targets, a.offsets.tolist(), b.offsets.tolist())
    ]
