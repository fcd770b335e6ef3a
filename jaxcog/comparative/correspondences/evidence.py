"""`Evidence` is what a corpus's cognates say of each other: rules, alignments and reasons."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache, cached_property
from itertools import islice

from rapidfuzz.distance import Levenshtein

from jaxcog.comparative.alignment import Aligner, stacked
from jaxcog.comparative.columns import Cognates
from jaxcog.comparative.correspondences.contexts import Context
from jaxcog.comparative.correspondences.rows import Correspondence, Reason, Support
from jaxcog.comparative.correspondences.rules import Correspondences, Rule, Site, sites_in
from jaxcog.data.corpus import Corpus, Direction, Form, Pair, Phones
from jaxcog.data.phones import GAP, UNSEGMENTED, sounds_of

MOST_WITNESSES = 8  # for a word: the cognates of the languages that share most sets with its own
EXAMPLES, EXCEPTIONS = 10, 30  # in a row


class Evidence:
    def __init__(self, corpus: Corpus, proposed: Collection[Form] = ()) -> None:
        self.corpus, self.proposed = corpus, proposed
        self.between = cache(lambda *names: Correspondences(corpus, Direction(*names)))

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

    def aligned(self, language: str, word: Phones, others: Sequence[Form]) -> list[list[str]]:
        """Return a row for a word, and for each of its cognates."""
        pairwise = [
            self._aligner(form.language, language).whole(form.phones, word) for form in others
        ]
        return stacked(pairwise) if others else [list(sounds_of(word))]

    def aligned_set(self, forms: Sequence[Form]) -> list[list[str]]:
        """Return a row for each of a set's forms, aligned by the one that is most like the rest."""
        distances = [sum(Levenshtein.distance(a.phones, b.phones) for b in forms) for a in forms]
        centre = distances.index(min(distances))
        first, *rows = self.aligned(*forms[centre][:2], [*forms[:centre], *forms[centre + 1 :]])
        return [*rows[:centre], first, *rows[centre:]]

    def reason(
        self, cognates: Cognates, target: str, word: Phones, rivals: Mapping[Phones, float] = {}
    ) -> Reason:
        """Return the correspondence and an attested example behind each phone of a word.

        Its least sure phone is where `rivals` differ from it most, each counted by its chance.
        """
        forms = [Form(name, phones, "") for name, phones in cognates.items() if name != target]
        rows = self.aligned(target, word, forms)
        votes: list[list[Support]] = [[] for _ in sounds_of(word)]
        for source, phones in self.witnesses(cognates, target).items():
            found, place = self.between(source, target), 0
            for site in sites_in(found.align.whole(phones, word)):
                for phone in site.reflex.split() if site.reflex != GAP else ():
                    votes[place].append(self._support(found, site, phone, phones))
                    place += 1
        best = [_pooled(phone, cast) for phone, cast in zip(sounds_of(word), votes)]
        disputed = _disputed(sounds_of(word), rivals)
        weakest = min(range(len(best)), key=lambda i: (-disputed[i], best[i].strength), default=0)
        return Reason(dict(zip([target, *(form.language for form in forms)], rows)), best, weakest)

    def row(self, found: Correspondences, rule: Rule) -> Correspondence:
        return {
            "source": found.direction.source,
            "target": found.direction.target,
            "from": rule.phone,
            "to": rule.reflex,
            "context": str(rule.context),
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
        return list(map(self._example, pairs))

    def spelt(self, form: Form) -> str:
        """Return a form with spaces between its phones only if the data has them."""
        if self.corpus.notation.get(form.language) == UNSEGMENTED:
            return "".join(form.phones).replace("+", "-").replace("_", " ")
        return " ".join(form.phones)

    def _aligner(self, source: str, target: str) -> Aligner:
        return self.between(source, target).align if self.shared(source, target) else self._plain

    @cached_property
    def _plain(self) -> Aligner:
        return Aligner([])

    def _example(self, pair: tuple[Form, Form]) -> str:
        gloss = f" ‘{pair[0].gloss}’" if pair[0].gloss else ""
        mark = " (proposed)" if pair[1] in self.proposed else ""
        return f"{self.spelt(pair[0])} > {self.spelt(pair[1])}{mark}{gloss}"

    def _support(self, found: Correspondences, site: Site, phone: str, word: Phones) -> Support:
        """Count the parallels to a site in other words, under its rule or else under none."""
        if not (rule := found.rule_for(site)):
            sites = found.sites.get(site.phone, [])
            same = [other for other in sites if other.reflex == site.reflex]
            rest = [other for other in sites if other.reflex != site.reflex]
            rule = Rule(site.phone, site.reflex, Context(), same, rest)
        pairs = (found.pairs[example.pair] for example in rule.examples)
        others = [pair for pair in islice(pairs, 50) if pair[0].phones != word]
        if not others:
            return Support(phone, "", "", 0, 0, "", 0.0)
        nearest = min(others, key=lambda pair: Levenshtein.distance(*(f.phones for f in pair)))
        counts = len(rule.examples), rule.total
        strength = counts[0] / (counts[1] + 1)
        return Support(
            phone, found.direction.source, str(rule), *counts, self._example(nearest), strength
        )


def _disputed(word: Phones, rivals: Mapping[Phones, float]) -> dict[int, float]:
    """Sum the rivals' chances at each phone that they change, drop or put something after."""
    found: dict[int, float] = defaultdict(float)
    for rival, chance in rivals.items():
        edits = Levenshtein.editops(word, sounds_of(rival))
        for place in {max(0, edit.src_pos - (edit.tag == "insert")) for edit in edits}:
            found[place] += chance
    return found


def _pooled(phone: str, votes: Sequence[Support]) -> Support:
    """Return the strongest support. Its strength is lowered by the cognates that disagree."""
    if not votes:
        return Support(phone, "", "", 0, 0, "", 0.0)
    best = max(votes, key=lambda vote: vote.strength)
    mean = sum(vote.strength for vote in votes) / len(votes)
    return best._replace(strength=round((best.strength + mean) / 2, 3))
