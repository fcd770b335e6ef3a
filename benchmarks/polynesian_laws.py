"""The laws that are found from a raw list of some Polynesian languages, beside the textbook's.

    python -m benchmarks.polynesian_laws polynesian/cldf [--samples 10]

Cognates are detected and proto-forms proposed. The first sample is the ten languages below, and
each other has three of them and seven at random. A textbook law counts only where it helps.
"""

import argparse
import tempfile
import warnings

import numpy as np

import jaxcog

TEXTBOOK = {
    "Tongan": "r > ∅; s > h; t > s / _ i; w > v",
    "Niuean": "ʔ > ∅; r > ∅; s > h; w > v",
    "Samoan": "ʔ > ∅; h > ∅; k > ʔ; r > l; w > v",
    "EastFutuna": "h > ∅; r > l; w > v",
    "Rapanui": "h > ∅; {f, s} > h; l > r; w > v",
    "Tahitian": "ʔ > ∅; h > ∅; {k, ŋ} > ʔ; s > h; f > h / V _, _ [rounded vowel]; l > r; w > v",
    "Maori": "ʔ > ∅; h > ∅; s > h; f > h / V _, _ [rounded vowel]; l > r; v > w",
    "Rarotongan": "ʔ > ∅; h > ∅; {f, s} > ʔ; l > r; w > v",
    "Hawaiian": "ʔ > ∅; h > ∅; k > ʔ; t > k; ŋ > n; {f, s} > h; r > l; v > w",
    "NorthMarquesan": "ʔ > ∅; h > ∅; {l, r} > ʔ; ŋ > k; {f, s} > h; w > v",
}
MOST_EXTRA = 3


def textbook(wordlist: str, daughter: str) -> jaxcog.Laws:
    laws = jaxcog.laws(wordlist, None, daughter, rules=TEXTBOOK[daughter].split("; "))
    helpful = [row.law for row in laws if row.mends > row.spoils]
    return jaxcog.laws(wordlist, None, daughter, rules=helpful) if helpful else laws


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("data")
    parser.add_argument("--samples", type=int, default=10)
    asked, rng, rows = parser.parse_args(), np.random.default_rng(0), []
    warnings.simplefilter("ignore", jaxcog.JaxcogWarning)
    every = sorted(set(jaxcog.read_corpus(asked.data).languages) - {"Polynesian"})
    for sample in range(asked.samples):
        daughters = rng.choice([*TEXTBOOK], 3, replace=False).tolist() if sample else [*TEXTBOOK]
        languages = [*dict.fromkeys([*daughters, *rng.permutation(every).tolist()])][:10]
        with tempfile.TemporaryDirectory() as folder:
            path, raw = f"{folder}/all.wordlist.tsv", {"languages": languages, "cognates": "detect"}
            jaxcog.reconstruct(asked.data, "Proto", out=path, progress=False, **raw)
            for name in daughters:
                ours, theirs = jaxcog.laws(path, None, name, resamples=0), textbook(path, name)
                rows.append([n for own in (ours, theirs) for n in (own.right["all"][0], len(own))])
                print(
                    "{:2} {:15} {} words by {} laws, textbook {} by {}, of {}:".format(
                        sample, name, *rows[-1], ours.right["all"][1]
                    ),
                    "; ".join(row.law for row in ours),
                    flush=True,
                )
    words, laws, their_words, their_laws = np.transpose(rows)
    print(
        f"Of {len(rows)}, {sum(words >= their_words)} derive as many words as the textbook, and "
        f"{sum(laws <= their_laws + MOST_EXTRA)} have at most {MOST_EXTRA} laws more."
    )
