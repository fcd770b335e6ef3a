"""`Evidence` is what a corpus's cognates say of each other: alignments and correspondences."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache, cached_property

from rapidfuzz.distance import Levenshtein

from jaxcog.comparative.alignment.sets import Alignments, Cognates, without_boundaries
from jaxcog.comparative.correspondences.rows import Correspondence
from jaxcog.comparative.correspondences.rules import Correspondences, Rule, Site
from jaxcog.data.corpus import UNSEGMENTED, Corpus, Direction, Form, Pair, Phones
from jaxcog.data.phones import sounds_of

MOST_WITNESSES = 8  # for a word: the cognates of the languages that share most sets with its own
EXAMPLES, EXCEPTIONS = 10, 30  # in a row


class Evidence:
    def __init__(self, corpus: Corpus, proposed: Collection[Form] = ()) -> None:
        self.corpus, self.proposed = corpus, proposed
        self.between = cache(lambda *names: Correspondences(corpus, Direction(*names), self.align))

    @cached_property
    def align(self) -> Alignments:
        """Return the alignments of the cognate sets, or of the pairs if the data lists those."""
        forms, sets = self.corpus.forms, defaultdict(list)
        for form in forms:
            sets[form.set].append(form[:2])
        pairs = [[forms[index][:2] for index in pair[:2]] for pair in self.corpus.listed or ()]
        return Alignments(pairs or sets.values(), self.corpus.aligned)

    def with_proposed(self, sets: Iterable[tuple[str, Cognates, str, Phones]]) -> "Evidence":
        """Add sets as their gloss, their words, and a language with its proposed form."""
        forms, proposed = list(self.corpus.forms), set()
        listed = list(self.corpus.listed or ())
        for number, (gloss, cognates, language, word) in enumerate(sets):
            proposed.add(form := Form(language, word, f"proposed {number}", gloss))
            listed += [Pair(len(forms) + 1 + i, len(forms)) for i in range(len(cognates))]
            forms += [form, *(Form(*cognate, form.set, gloss) for cognate in cognates.items())]
        languages = tuple(dict.fromkeys([*self.corpus.languages, *(f.language for f in proposed)]))
        notation = dict.fromkeys(languages, next(iter(self.corpus.notation.values()), ""))
        corpus = Corpus(
            *(languages, tuple(forms), None if self.corpus.listed is None else tuple(listed)),
            notation | self.corpus.notation,
            aligned=self.corpus.aligned,
        )
        return Evidence(corpus, proposed)

    def shared(self, source: str, target: str) -> int:
        """Count the pairs of cognates in two languages, of which the corpus may lack one."""
        is_known = source != target and {source, target} <= self.corpus.sets.keys()
        return len(self.corpus.pairs(Direction(source, target))) if is_known else 0

    def witnesses(self, cognates: Mapping[str, Phones], target: str) -> dict[str, Phones]:
        """Return the cognates that the data has most to say about, in their own order."""
        known = [
            name for name in cognates if self.shared(name, target) and sounds_of(cognates[name])
        ]
        best = sorted(known, key=lambda name: -self.shared(name, target))[:MOST_WITNESSES]
        return {name: cognates[name] for name in known if name in best}

    def aligned_set(self, forms: Sequence[Form]) -> list[list[str]]:
        """Return a row for each of a set's forms, without their morpheme boundaries."""
        (rows,) = self.align([[form[:2] for form in forms]])
        return without_boundaries(rows[form[:2]] for form in forms)

    def row(self, found: Correspondences, rule: Rule) -> Correspondence:
        return {
            "source": found.direction.source,
            "target": found.direction.target,
            "from": rule.phone,
            "to": rule.reflex,
            "context": str(rule.context),
            "tendency": rule.tendency,
            "count": len(rule.examples),
            "total": rule.total,
            "share": round(rule.share, 3),
            "examples": self.examples(found, rule.examples)[:EXAMPLES],
            "exceptions": self.examples(found, rule.exceptions)[:EXCEPTIONS],
        }

    def examples(self, found: Correspondences, sites: Sequence[Site]) -> list[str]:
        """Return the sites' pairs of words, those that differ in the least else first."""
        pairs = [found.pairs[pair] for pair in dict.fromkeys(site.pair for site in sites)]
        pairs.sort(key=lambda pair: Levenshtein.distance(pair[0].phones, pair[1].phones))
        return list(map(self.example, pairs))

    def spelt(self, form: Form) -> str:
        """Return a form with spaces between its phones only if the data has them."""
        if self.corpus.notation.get(form.language) == UNSEGMENTED:
            return "".join(form.phones).replace("+", "-").replace("_", " ")
        return " ".join(form.phones)

    def example(self, pair: tuple[Form, Form]) -> str:
        gloss = f" ‘{pair[0].gloss}’" if pair[0].gloss else ""
        words = (self.spelt(form) + " (proposed)" * (form in self.proposed) for form in pair)
        return " > ".join(words) + gloss
