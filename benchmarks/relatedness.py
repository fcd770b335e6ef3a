"""Both mistakes of the check for unrelated words, on wordlists laid out by set and by concept.

    python benchmarks/relatedness.py WORDLIST...

Each is written as a table without ids, whole and for three samples of four varieties. A table by
set should pass. One by concept should be refused if many of its pairs are no cognates.
"""

import argparse
import itertools
import warnings
from collections import defaultdict
from statistics import fmean

import numpy as np

import jaxcog

MANY = 0.4


def is_refused(forms: list[jaxcog.Form], languages: list[str], by: str) -> bool:
    cells: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for form in forms:
        cells[getattr(form, by)][form.language].append(" ".join(form.phones))
    table = [
        {"No.": number} | {name: ", ".join(row.get(name, ())) for name in languages}
        for number, row in enumerate(cells.values(), 1)
        if len(row) > 1
    ]
    try:
        jaxcog.read_corpus(table)
    except jaxcog.JaxcogError as error:
        return "look unrelated" in str(error)
    return False


def unrelated(forms: list[jaxcog.Form]) -> float:
    concepts = defaultdict(list)
    for form in forms:
        concepts[form.gloss].append(form)
    pairs = (pair for own in concepts.values() for pair in itertools.combinations(own, 2))
    return fmean([a.set != b.set for a, b in pairs if a.language != b.language] or [0])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("wordlists", nargs="+")
    warnings.simplefilter("ignore", jaxcog.JaxcogWarning)
    refused, rng = defaultdict(list), np.random.default_rng(1)
    for path in parser.parse_args().wordlists:
        corpus = jaxcog.read_corpus(path)
        samples = (rng.choice(corpus.languages, 4, replace=False).tolist() for _ in range(3))
        for languages in (list(corpus.languages), *samples):
            forms = [form for form in corpus.forms if form.language in languages]
            share = unrelated(forms)
            kind = f"by concept, {'over' if share > MANY else 'under'} {MANY:.0%} unrelated"
            refused["by set"].append(is_refused(forms, languages, "set"))
            refused[kind].append(is_refused(forms, languages, "gloss"))
            print(path, len(languages), f"{share:.2f}", refused["by set"][-1], refused[kind][-1])
    for kind, own in refused.items():
        print(f"{kind}: {sum(own)} of {len(own)} refused")
