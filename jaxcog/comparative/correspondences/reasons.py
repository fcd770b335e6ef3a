"""Give the correspondence and an attested example behind each sound of a predicted word."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import islice

from rapidfuzz.distance import Levenshtein

from jaxcog.comparative.alignment.sets import Cognates, pair_columns, without_boundaries
from jaxcog.comparative.correspondences.contexts import Context
from jaxcog.comparative.correspondences.evidence import Evidence
from jaxcog.comparative.correspondences.rows import Reason, Support
from jaxcog.comparative.correspondences.rules import Correspondences, Rule, Site, sites_in
from jaxcog.data.corpus import Phones
from jaxcog.data.phones import GAP, sounds_of


def reason_for(
    evidence: Evidence,
    cognates: Cognates,
    target: str,
    word: Phones,
    rivals: Mapping[Phones, float] = {},
) -> Reason:
    """A word's least sure phone is where `rivals` differ from it most, each by its chance."""
    words = {target: word} | {name: own for name, own in cognates.items() if name != target}
    rows = dict(zip(words, without_boundaries(evidence.align([words.items()])[0].values())))
    votes: list[list[Support]] = [[] for _ in rows[target]]
    for source, phones in evidence.witnesses(cognates, target).items():
        found, columns = evidence.between(source, target), pair_columns(rows[source], rows[target])
        places = (i for i, own in enumerate(zip(rows[source], rows[target])) if set(own) != {GAP})
        for site in sites_in(columns):
            for phone in site.reflex.split() if site[:2] != (GAP, GAP) else ():
                votes[next(places)].append(_support(evidence, found, site, phone, phones))
    every = list(map(_pooled, rows[target], votes))
    best = [support for support in every if support.phone != GAP]
    disputed = _disputed(sounds_of(word), rivals)
    weakest = min(range(len(best)), key=lambda i: (-disputed[i], best[i].strength), default=0)
    # A loss that is no more than an exception is mostly another word's affix.
    lost = (one for one in every if one.phone == GAP and 2 * one.times > one.total)
    return Reason(rows, best, weakest, tuple(dict.fromkeys(lost)))


def _support(
    evidence: Evidence, found: Correspondences, site: Site, phone: str, word: Phones
) -> Support:
    """Count the parallels to a site in other words, under its rule or else under none."""
    if not (rule := found.rule_for(site)):
        sites = found.sites.get(site.phone, [])
        same = [other for other in sites if other.reflex == site.reflex]
        rule = Rule(site.phone, site.reflex, Context(), same, [], len(sites))
    pairs = (found.pairs[example.pair] for example in rule.examples)
    others = [pair for pair in islice(pairs, 50) if pair[0].phones != word]
    if not others:
        return Support(phone, "", "", 0, 0, "", 0.0)
    nearest = min(others, key=lambda pair: Levenshtein.distance(*(f.phones for f in pair)))
    counts, example = (len(rule.examples), rule.total), evidence.example(nearest)
    strength = counts[0] / (counts[1] + 1)
    return Support(phone, found.direction.source, str(rule), *counts, example, strength)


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
