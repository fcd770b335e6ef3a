"""Find the regular correspondences from one language to another, with their contexts."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from jaxcog.comparative.alignment.sets import Alignments, Column, shared_columns
from jaxcog.comparative.classes import EDGE, kind_of
from jaxcog.comparative.correspondences.contexts import (
    TENDENCY_MARGIN,
    Candidates,
    Context,
    Neighbours,
)
from jaxcog.data.corpus import Corpus, Direction, Form
from jaxcog.data.phones import GAP
from jaxcog.data.phonology import manner

# A reflex that no context explains is listed beside the usual one if it is this common, or is
# in two words that are a larger share.
LEAST_SHARE, LEAST_COUNT, SHARE_OF_TWO = 0.1, 3, 0.25
# Where a change and its absence can both be given a context, the change gets it.
UNCHANGED_WEIGHT, UNCHANGED_COST = 0.65, 4.0


class Site(NamedTuple):
    """`Site` is a source phone with its reflex, or the place between two with what is put there."""

    phone: str
    reflex: str
    before: Neighbours
    after: Neighbours
    pair: int = -1  # among the direction's cognates


class Rule(NamedTuple):
    phone: str
    reflex: str
    context: Context
    examples: list[Site]
    exceptions: list[Site]  # the sites of its context that no rule explains
    total: int  # of those sites
    tendency: str = ""

    def __str__(self) -> str:
        return f"{self.phone} > {self.reflex} / {self.context}".removesuffix(" / ")

    @property
    def share(self) -> float:
        return len(self.examples) / self.total


def sites_in(columns: Sequence[Column], pair: int = -1) -> Iterator[Site]:
    """Yield the place before each source phone, the phone, and at last the place after them all."""
    word = [EDGE, EDGE, *(source for source, _ in columns if source != GAP), EDGE, EDGE]
    at, inserted = 2, []
    for source, target in (*columns, (EDGE, "")):
        if source == GAP:
            inserted.append(target)
            continue
        before = word[at - 1], word[at - 2]
        yield Site(GAP, " ".join(inserted) or GAP, before, (word[at], word[at + 1]), pair)
        if target:
            yield Site(source, target, before, (word[at + 1], word[at + 2]), pair)
        at, inserted = at + 1, []


class Correspondences:
    """`Correspondences` holds one direction's aligned cognates, and finds its rules on demand."""

    def __init__(self, corpus: Corpus, direction: Direction, align: Alignments) -> None:
        forms = [(corpus.forms[s], corpus.forms[t]) for s, t, _ in corpus.pairs(direction).tolist()]
        # A pair of words that several sets share is one witness.
        distinct = {(source.phones, target.phones): (source, target) for source, target in forms}
        self.direction = direction
        self.pairs: list[tuple[Form, Form]] = list(distinct.values())
        self.columns = [shared_columns(*align.pair(a[:2], b[:2])) for a, b in self.pairs]
        self.sites: dict[str, list[Site]] = defaultdict(list)
        by_pair = [list(sites_in(columns, pair)) for pair, columns in enumerate(self.columns)]
        for site in _without_endings(by_pair):
            self.sites[site.phone].append(site)
        self.rules_of = cache(lambda phone: _rules(phone, self.sites.get(phone, []), self._words))

    def _words(self, sites: Iterable[Site]) -> int:
        """Count the words that have some sites. A word's variants, and its repeats, count once."""
        pairs = [self.pairs[site.pair] for site in sites]
        return min(len({pair[side].phones for pair in pairs}) for side in (0, 1))

    @property
    def rules(self) -> list[Rule]:
        return [rule for phone in sorted(self.sites) for rule in self.rules_of(phone)]

    @cached_property
    def irregular(self) -> Counter[int]:
        """Count the reflexes that no rule gives, in each of the `pairs`. A rare sound may stay."""
        return Counter(
            site.pair
            for phone, sites in self.sites.items()
            for site in sites
            if site.reflex != phone or (phone != GAP and self.rules_of(phone))
            if not self.rule_for(site)
        )

    @property
    def rare(self) -> list[Rule]:
        """Return the reflexes of sounds that have no rule, in words that are otherwise regular."""
        found, odd = [], self.irregular
        for phone, sites in self.sites.items():
            if phone != GAP and not self.rules_of(phone):
                shown = dict.fromkeys(s.reflex for s in sites if odd[s.pair] <= (s.reflex != phone))
                rest = [site for site in sites if site.reflex not in shown]
                for reflex in shown:
                    examples = [site for site in sites if site.reflex == reflex]
                    found.append(Rule(phone, reflex, Context(), examples, rest, len(sites)))
        return found

    def rule_for(self, site: Site) -> Rule | None:
        """Return the rule that gives a site its reflex, if the data has one."""
        for rule in self.rules_of(site.phone):
            if rule.context.holds(site.before, site.after):
                if rule.reflex == site.reflex:
                    return rule
                if str(rule.context) and rule.share > 0.5:
                    break
        return None


def _without_endings(by_pair: list[list[Site]]) -> Iterator[Site]:
    """Leave out a last consonant that stands against another inflection, as in mens and mente.

    That is an unusual reflex which is a stop in a fricative's place, or has more sounds after it.
    """
    finals = Counter(sites[-2][:2] for sites in by_pair if len(sites) > 1)
    usual = {phone: reflex for (phone, reflex), _ in reversed(finals.most_common())}
    for sites in by_pair:
        phone, reflex, *_ = sites[max(-2, -len(sites))]
        is_odd = kind_of(phone) == kind_of(reflex) == "C" and reflex not in (phone, usual[phone])
        is_stronger = (manner(phone), manner(reflex)) == ("fricative", "stop")
        yield from sites[:-2] if is_odd and (is_stronger or sites[-1].reflex != GAP) else sites


def _rules(phone: str, sites: list[Site], words: Callable[[Iterable[Site]], int]) -> list[Rule]:
    """Take the best context, set its sites aside, and go on. What is left has no context.

    A change that is the exception even in its context, as among many loans, takes only its own.
    """
    rules, is_open = [], np.ones(len(sites), bool)
    reflexes = np.array([site.reflex for site in sites])
    counts = Counter(reflexes.tolist())
    common = [r for r in counts if words(s for s in sites if s.reflex == r) >= LEAST_COUNT]
    common = [reflex for reflex in common if (phone, reflex) != (GAP, GAP)]
    candidates = None
    if common and len(counts) > 1:
        candidates = Candidates([s.before for s in sites], [s.after for s in sites], phone)

    def rule(reflex: str, context: Context, is_inside: np.ndarray) -> Rule:
        inside = [sites[index] for index in np.flatnonzero(is_inside & is_open)]
        examples = [site for site in inside if site.reflex == reflex]
        others = [site for site in inside if site.reflex != reflex]
        return Rule(phone, reflex, context, examples, others, len(inside))

    while candidates:
        sizes = candidates.counts(is_open)
        found = {
            r: best for r in common if (best := candidates.best(is_open, sizes, reflexes == r))
        }
        if not found:
            break
        scores = {reflex: best.score for reflex, best in found.items()}
        if phone in scores:
            scores[phone] = UNCHANGED_WEIGHT * scores[phone] - UNCHANGED_COST
        reflex = max(scores, key=scores.__getitem__)
        rules.append(rule(reflex, *found[reflex][1:]))
        is_open &= ~(found[reflex].is_inside & ((reflexes == reflex) | (rules[-1].share > 0.5)))
    rules = [
        one for one in rules if one.share >= LEAST_SHARE and words(one.examples) >= LEAST_COUNT
    ]
    left = Counter(reflexes[is_open].tolist())
    for rank, (reflex, _) in enumerate(left.most_common() if phone != GAP else ()):
        own = rule(reflex, Context(), is_open)
        recurs = words(own.examples) >= LEAST_COUNT and (rank == 0 or own.share >= LEAST_SHARE)
        if recurs or (words(own.examples) > 1 and own.share >= SHARE_OF_TWO):
            if candidates and rank:
                best = candidates.best(is_open, sizes, reflexes == reflex, TENDENCY_MARGIN)
                own = own._replace(tendency=str(best.context) if best else "")
            rules.append(own)
    explained = {site for one in rules for site in one.examples}
    return [r._replace(exceptions=[s for s in r.exceptions if s not in explained]) for r in rules]
