"""Plant typos in some data, and count those that `fill --doubtful` has in its top twentieth.

python benchmarks/typos.py DATA... [--languages A,B] [--seed 0]

A typo changes, drops or adds one phone, or swaps two. One form in 60 gets one.
"""

import argparse
from dataclasses import replace

import numpy as np

import jaxcog
from jaxcog.data.phones import is_vowel


def with_typos(corpus: jaxcog.Corpus, seed: int) -> tuple[jaxcog.Corpus, set[tuple[str, str]]]:
    """Return the corpus with typos in sets of three forms or more, and their sets and languages."""
    rng, forms = np.random.default_rng(seed), list(corpus.forms)
    sizes = np.bincount(corpus.set_numbers)[corpus.set_numbers]
    eligible = np.flatnonzero((sizes >= 3) & (corpus.lengths >= 3))
    chosen = rng.choice(eligible, min(len(forms) // 60, len(eligible)), replace=False)
    for index in chosen:
        form = forms[index]
        phones = [p for word in corpus.words(form.language) for p in word if p[0].isalpha()]
        while forms[index] == form:
            word, at = list(form.phones), rng.integers(len(form.phones))
            alike = [phone for phone in phones if is_vowel(phone) == is_vowel(word[at])]
            kind = rng.choice(
                ["alike", "any", "drop", "add", "swap"], p=[0.4, 0.2, 0.15, 0.1, 0.15]
            )
            new = {
                "alike": [str(rng.choice(alike or phones)), *word[at + 1 : at + 2]],
                "any": [str(rng.choice(phones)), *word[at + 1 : at + 2]],
                "drop": word[at + 1 : at + 2],
                "add": [str(rng.choice(phones)), *word[at : at + 2]],
                "swap": word[at : at + 2][::-1],
            }[kind]
            if all(phone[0].isalpha() for phone in word[at : at + 1 + (kind == "swap")]):
                forms[index] = form._replace(phones=(*word[:at], *new, *word[at + 2 :]))
    return replace(corpus, forms=tuple(forms)), {(forms[i].set, forms[i].language) for i in chosen}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__.replace("%", "%%"))
    parser.add_argument("data", nargs="+")
    parser.add_argument("--languages", default="")
    parser.add_argument("--seed", type=int, default=0)
    asked = parser.parse_args()
    for data in asked.data:
        clean = jaxcog.read_corpus(data, languages=asked.languages, ancestor="")
        corpus, typos = with_typos(clean, asked.seed)
        doubts = jaxcog.fill(corpus, doubtful=True, progress=False).doubts
        top = {(doubt.set, doubt.variety) for doubt in doubts[: len(doubts) // 20]}
        print(f"{data}: {len(top & typos)} of {len(typos)} typos", flush=True)
