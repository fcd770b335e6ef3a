"""How many planted sound changes `correspondences` finds, and how many contexts it makes up.

python benchmarks/sound_laws.py [--families 40] [--sets 300] [--noise 0.03]

A context is right if it picks out the planted one's sites, but for at most a tenth of them.
"""

import argparse
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from jaxcog.comparative.correspondences.evidence import Evidence
from jaxcog.comparative.correspondences.rules import Rule, Site, sites_in
from jaxcog.data.corpus import Corpus, Form
from jaxcog.data.phones import GAP

CONSONANTS, VOWELS = list("ptkbdɡsmnlr"), list("aeiou")


class Law(NamedTuple):
    phone: str
    reflex: str
    before: str  # the phones that may stand there; empty for any
    after: str

    def holds(self, site: Site) -> bool:
        sides = (site.before[0], self.before), (site.after[0], self.after)
        return site.phone == self.phone and all(p in (among or p) for p, among in sides)


V, C = "".join(VOWELS), "".join(CONSONANTS)
LAWS = [
    Law("k", "tʃ", "", "ie"),
    Law("k", "x", V, V),
    Law("t", "s", "", "i"),
    Law("t", "d", V, V),
    Law("t", GAP, "", "#"),
    Law("p", "f", "#", ""),
    Law("p", "b", V, V),
    Law("s", "h", "#", ""),
    Law("s", "ʃ", "", "iu"),
    Law("s", "r", V, V),
    Law("n", "ŋ", "", "#"),
    Law("n", "ɲ", "", "i"),
    Law("l", "w", "", C + "#"),
    Law("d", "ð", V, V),
    Law("ɡ", GAP, V, V),
    Law("ɡ", "w", "", "ou"),
    Law("b", "p", "", "#"),
    Law("e", GAP, "", "#"),
    Law("a", "ã", "", "mn"),
    Law("o", "u", "", "#"),
    Law("a", "o", "pbm", ""),
    Law("i", "e", "", "r"),
    Law(GAP, "e", "#", "r"),
    Law(GAP, "ʔ", "#", V),
]
UNCONDITIONED = [Law("r", "ʁ", "", ""), Law("u", "y", "", ""), Law("m", "w", "", "")]


def planted(seed: int, sets: int, noise: float) -> tuple[Corpus, list[Law]]:
    """Return an ancestor and a daughter with four conditioned changes and one plain one."""
    rng, laws = np.random.default_rng(seed), {}
    for index in rng.permutation(len(LAWS)):
        if len(laws) < 4:
            laws.setdefault(LAWS[index].phone, LAWS[index])
    every, forms = [*laws.values(), UNCONDITIONED[seed % 3]], []
    for number in range(sets):
        word: list[str] = []
        for syllable in range(rng.integers(2, 4)):
            word += [str(rng.choice(CONSONANTS))] * (syllable > 0 or rng.random() < 0.85)
            word += [str(rng.choice(VOWELS))] + [str(rng.choice(CONSONANTS))] * (rng.random() < 0.3)
        reflexes = []
        for site in sites_in([(phone, phone) for phone in word]):
            reflex = next((law.reflex for law in every if law.holds(site)), site.phone)
            if site.phone != GAP and rng.random() < noise:
                reflex = str(rng.choice(VOWELS if site.phone in VOWELS else CONSONANTS))
            reflexes += [reflex] * (reflex != GAP)
        forms += [Form("A", tuple(word), str(number)), Form("B", tuple(reflexes), str(number))]
    return Corpus(("A", "B"), tuple(forms)), list(laws.values())


def judge(seed: int, sets: int, noise: float, tell: Callable = print) -> tuple[int, int, int, int]:
    """Count the laws found, those planted, the spurious contexts, and all contexts."""
    corpus, laws = planted(seed, sets, noise)
    found = Evidence(corpus).between("A", "B")

    def states(rule: Rule, law: Law) -> bool:
        sites = found.sites[law.phone]
        ours = {i for i, site in enumerate(sites) if rule.context.holds(site.before, site.after)}
        true = {i for i, site in enumerate(sites) if law.holds(site)}
        return rule[:2] == law[:2] and len(ours ^ true) <= 0.1 * len(true)

    conditioned = [rule for rule in found.rules if str(rule.context)]
    missed = [law for law in laws if not any(states(rule, law) for rule in conditioned)]
    spurious = [str(rule) for rule in conditioned if not any(states(rule, law) for law in laws)]
    if missed or spurious:
        tell(seed, missed, spurious)
    return len(laws) - len(missed), len(laws), len(spurious), len(conditioned)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__.replace("%", "%%"))
    parser.add_argument("--families", type=int, default=40)
    parser.add_argument("--first", type=int, default=0, help="the first family's seed")
    parser.add_argument("--sets", type=int, default=300)
    parser.add_argument("--noise", type=float, default=0.03)
    asked = parser.parse_args()
    seeds = range(asked.first, asked.first + asked.families)
    sums = np.sum([judge(seed, asked.sets, asked.noise) for seed in seeds], 0)
    print("Found {} of {} changes. {} of {} contexts are spurious.".format(*sums))
