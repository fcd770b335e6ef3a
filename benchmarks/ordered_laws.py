"""How well `jaxcog laws` recovers planted laws that feed and bleed each other.

    python -m benchmarks.ordered_laws [--words 300] [--seeds 5]

The laws are planted by plain regular expressions. They are found on the training words, and a third
as many again are tested.
"""

import argparse
import re

import numpy as np

import jaxcog

V, C = "[aeiou]", "[^aeiou]"
CHAINS = [
    [("ʔ", ""), ("k", "ʔ"), ("t", "k")],  # a chain shift
    [("k(?=[ie])", "ʃ"), ("e", "a"), ("o", "e")],  # a merger that comes too late to bleed
    [(f"(?<={V})t(?={V})", "d"), (f"{V}$", ""), ("d$", "r")],  # each feeds the next
    [(f"a(?={C}i)", "e"), ("i$", ""), ("s(?=e)", "h")],  # umlaut loses its cause
]


def planted(chain: int, words: int, seed: int = 0) -> jaxcog.Corpus:
    rng, forms = np.random.default_rng(seed), []
    for number in range(words + words // 3):
        syllables = range(rng.integers(2, 4))
        new = old = "".join(
            rng.choice(list(own)) for _ in syllables for own in ("ptkʔsmnl", "aeiou")
        )
        for pattern, result in CHAINS[chain]:
            new = re.sub(pattern, result, new)
        part = "train" if number < words else "test"
        forms += [
            jaxcog.Form(n, tuple(w), str(number), "", part) for n, w in (("Old", old), ("New", new))
        ]
    return jaxcog.Corpus(("Old", "New"), tuple(forms))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--words", type=int, default=300)
    parser.add_argument("--seeds", type=int, default=5)
    asked = parser.parse_args()
    for chain in range(len(CHAINS)):
        for seed in range(asked.seeds):
            found = jaxcog.laws(planted(chain, asked.words, seed), "Old")
            print(
                "{} of {} right:".format(*found.right["test"]), "; ".join(row.law for row in found)
            )
