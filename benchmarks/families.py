"""What jaxcog does with no option, with a row for each family.

    python -m benchmarks.families train|fill|doubts|reconstruct FOLDER [--only NAME,NAME] [--seed 0]

FOLDER has `families/*.tsv`, and may have the other data sets that are named below.

train: the edit distance of `jaxcog train DATA` on a fifth of the sets, over that of the better of
    SMT and copying, in up to 60 directions.
fill: in the ten best attested varieties, some words are hidden and typos are planted. It gives the
    share of right forms, also by colour.
doubts: the share of those typos that are among the top twentieth of the doubts.
reconstruct: the edit distance with 0 and 20 proto-forms known, over that of copying the daughter
    that turns out nearest. With --daughters, it is the distance with half known, from so many.
"""

import argparse
import math
import tempfile
import warnings
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import numpy as np
from rapidfuzz.distance import Levenshtein

import jaxcog
from benchmarks.typos import with_typos
from jaxcog.data.corpus import Corpus, Phones
from jaxcog.data.phones import sounds_of
from jaxcog.filling.workbook import COLOURS
from jaxcog.metrics.summary import interval

OTHERS = {"polynesian": "polynesian/cldf", "saenkoromance": "saenkoromance"}
ANCESTORS = {
    "oliveiraprotopanoan": "Proto-Panoan",
    "robinsonap": "protoalorpantar",
    "yanglalo": "ProtoLalo",
    "polynesian": "Polynesian",
    "polynesian6": "PPn",
    "romance9": "la",
    "wikihan": "MiddleChinese",
}
WITH_ANCESTORS = {"polynesian6": "polynesian/sets.tsv", "wikihan": "wikihan/training.tsv"}
DIRECTIONS, VARIETIES, HIDDEN_SHARE = 60, 10, 0.06
Sets = dict[str, dict[str, Phones]]


def sets_of(corpus: Corpus) -> Sets:
    sets: Sets = defaultdict(dict)
    for form in corpus.forms:
        sets[form.set].setdefault(form.language, form.phones)
    return sets


def as_table(sets: Sets, languages: list[str], hidden: set[tuple[str, str]]) -> list[dict]:
    return [
        {"COGID": name}
        | {n: "?" if (name, n) in hidden else " ".join(one.get(n, ())) for n in languages}
        for name, one in sets.items()
    ]


def distance(a: Phones, b: Phones) -> int:
    """Count the edits between two forms, without their morpheme boundaries."""
    return Levenshtein.distance(sounds_of(a), sounds_of(b))


def train(corpus: Corpus, seed: int) -> dict[str, float]:
    """A test share of a fifth stands in for one of the five folds that most families get."""
    split = {"test_share": 0.2, "seeds": [seed], "progress": False}
    between = [d for d in corpus.directions if not d.is_diagonal and len(corpus.pairs(d)) >= 10]
    chosen = [between[i] for i in np.random.default_rng(0).permutation(len(between))[:DIRECTIONS]]
    with tempfile.TemporaryDirectory() as folder:
        ours = jaxcog.train(corpus, out=f"{folder}/a", dev_share=0, **split)
        directions = list(map(str, chosen))
        smt = jaxcog.train(corpus, out=f"{folder}/b", setup="smt", directions=directions, **split)
        answers = [
            {
                (*r[1:3], r.set, r.input): r
                for r in run.predictions
                if (r.split, r.rank) == ("test", 1)
            }
            for run in (smt, ours)
        ]
    by_set = defaultdict(list)
    for word in answers[0].keys() & answers[1].keys():
        golds = [gold.split() for gold in answers[0][word].gold.split(" / ")]
        given = word[3], *(own[word].prediction for own in answers)
        by_set[word[2]].append(
            [min(Levenshtein.distance(g.split(), x) for x in golds) for g in given]
        )
    sums = np.array([np.sum(by_set[name], 0) for name in sorted(by_set)])
    copy, smt, ours = sums.sum(0) / sum(map(len, by_set.values()))
    drawn = sums[np.random.default_rng(0).integers(len(sums), size=(1000, len(sums)))].sum(1)
    low, high = np.quantile(drawn[:, 2] / drawn[:, int(smt < copy)], [0.025, 0.975])
    return {
        "copy": copy,
        "smt": smt,
        "ours": ours,
        "ratio": ours / min(copy, smt),
        "low": low,
        "high": high,
    }


def spoilt(corpus: Corpus, seed: int) -> tuple[Sets, set, Corpus, set]:
    """Return the true sets, the hidden cells, the other forms with typos, and the typos' cells."""
    languages = sorted(corpus.languages, key=lambda n: -len(corpus.sets[n]))[:VARIETIES]
    sets = {name: one for name, one in sets_of(corpus.keep(languages)).items() if len(one) > 1}
    cells = [(name, n) for name, one in sets.items() for n in one]
    order = np.random.default_rng(seed).permutation(len(cells))
    hidden = {cells[index] for index in order[: round(HIDDEN_SHARE * len(cells))]}
    forms = (jaxcog.Form(n, sets[name][n], name) for name, n in cells if (name, n) not in hidden)
    return sets, hidden, *with_typos(Corpus(tuple(languages), tuple(forms)), seed)


def doubts(corpus: Corpus, seed: int) -> dict[str, float]:
    _, _, shown, typos = spoilt(corpus, seed)
    found = jaxcog.fill(as_table(sets_of(shown), [*shown.languages], set()), doubtful=True).doubts
    top = {(doubt.set, doubt.variety) for doubt in found[: len(found) // 20]}
    return {"typos": len(top & typos) / len(typos)}


def fill(corpus: Corpus, seed: int, said: list[tuple[float, bool]]) -> dict[str, float]:
    sets, hidden, shown, _ = spoilt(corpus, seed)
    table = as_table({name: {} for name in sets} | sets_of(shown), [*shown.languages], hidden)
    filled = jaxcog.fill(table, progress=False)
    found = [(r.confidence, r.prediction == " ".join(sets[r.set][r.variety])) for r in filled]
    said += found
    claimed, right = np.mean(found, 0)
    return {"words": len(found), "claimed": claimed, "right": right}


def reconstruct(corpus: Corpus, ancestor: str, seed: int, widths: list[int]) -> dict[str, float]:
    """Half of the proto-forms are tested. The defaults were chosen on the other half."""
    sets = {name: one for name, one in sets_of(corpus).items() if len(one.keys() - {ancestor}) > 1}
    sets = dict(list(sets.items())[:: -(-len(sets) // 1200)])
    names = [name for name in sets if ancestor in sets[name]]
    tested = [name for name in names if zlib.crc32(name.encode()) % 2]
    others = np.random.default_rng(seed).permutation(sorted(set(names) - set(tested))).tolist()
    sizes = Counter(n for name in tested for n in sets[name] if n != ancestor)
    daughters = [n for n in corpus.languages if n != ancestor]

    def error(known: list[str], languages: list[str]) -> tuple[float, float]:
        hidden = {(name, ancestor) for name in sets.keys() - set(known)}
        table = as_table(sets, [ancestor, *languages], hidden)
        found = {row.set: row for row in jaxcog.reconstruct(table, ancestor, progress=False)}
        words = [tuple(found[name].prediction.split()) if name in found else () for name in tested]
        edits = [distance(word, sets[name][ancestor]) for word, name in zip(words, tested)]
        said = [found[name].confidence for name in tested if name in found]
        return fmean(edits), fmean(said) - edits.count(0) / len(edits)

    if widths:
        order = [n for n, _ in sizes.most_common()]
        tested = [name for name in tested if len(sets[name].keys() & order[: min(widths)]) > 1]
        return {f"{width} daughters": error(others, order[:width])[0] for width in widths}
    own = {
        n: fmean(
            distance(sets[s][n], sets[s][ancestor]) / len(sets[s][ancestor])
            for s in tested
            if n in sets[s]
        )
        for n in sizes
        if sizes[n] >= len(tested) / 5
    }
    # Where that daughter lacks the word, the next nearest gives it.
    nearest = {
        s: min(sets[s].keys() - {ancestor}, key=lambda n: (own.get(n, math.inf), n)) for s in tested
    }
    copy = fmean(distance(sets[s][n], sets[s][ancestor]) for s, n in nearest.items())
    none, twenty = error([], daughters), error(others[:20], daughters)
    return {
        "copy": copy,
        "none": none[0] / copy,
        "twenty": twenty[0] / copy,
        "overclaim": twenty[1],
    }


def corpora(folder: Path, task: str, only: list[str]) -> Iterator[tuple[str, Corpus]]:
    paths = {path.stem: path for path in sorted(folder.glob("families/*.tsv"))}
    others = OTHERS | WITH_ANCESTORS if task == "reconstruct" else OTHERS
    paths |= {name: folder / path for name, path in others.items() if (folder / path).exists()}
    for name, path in (paths | ({"romance9": None} if task == "reconstruct" else {})).items():
        if (task != "reconstruct" or name in ANCESTORS) and any(part in name for part in only):
            corpus = jaxcog.read_corpus(path)
            yield name, replace(corpus, forms=tuple(f._replace(part="") for f in corpus.forms))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__.replace("%", "%%"))
    parser.add_argument("task", choices=("train", "fill", "doubts", "reconstruct"))
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", default="")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--daughters", type=int, nargs="*", default=[])
    asked, rows, said = parser.parse_args(), [], []
    warnings.simplefilter("ignore", jaxcog.JaxcogWarning)
    for name, corpus in corpora(asked.folder, asked.task, asked.only.split(",")):
        if asked.task == "reconstruct":
            rows.append(reconstruct(corpus, ANCESTORS[name], asked.seed, asked.daughters))
        elif asked.task == "fill":
            rows.append(fill(corpus, asked.seed, said))
        else:
            rows.append((train if asked.task == "train" else doubts)(corpus, asked.seed))
        print(f"{name:22}", *(f"{key} {value:.3f} " for key, value in rows[-1].items()), flush=True)
    means = (
        "{} {:.3f} [{:.3f}, {:.3f}] ".format(k, *interval([r[k] for r in rows])) for k in rows[0]
    )
    print(f"{'mean':22}", *means)
    for least, most in zip(COLOURS, (1.1, *COLOURS)) if said else ():
        own = [word for word in said if least <= word[0] < most]
        print(
            f"from {least:.0%}: {len(own)} words, claimed {{:.3f}}, right {{:.3f}}".format(
                *np.mean(own, 0)
            )
        )
