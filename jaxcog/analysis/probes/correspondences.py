"""Are textbook sound changes learnt? Predict each member of a minimal set from each other."""

from collections import Counter, defaultdict
from pathlib import Path
from statistics import fmean

from jaxcog.analysis.rows import Measure, Probed
from jaxcog.config import Config
from jaxcog.data.corpus import SEGMENTED, Direction, Phones
from jaxcog.data.phones import canonical, regroup
from jaxcog.data.predictions import Query
from jaxcog.exceptions import JaxcogError
from jaxcog.loading import read_corpus
from jaxcog.predicting.run import Run
from jaxcog.reading.read import Data, described

ROMANCE = Path(__file__).with_name("minimal_sets.tsv")
N_BEST = 5


def spelt(phones: Phones) -> str:
    """Spell a word alike however it is segmented, and however its look-alikes are typed."""
    return canonical("".join(phones))


def probe(run: Run, sets: Data = None) -> Probed:
    table = read_corpus(ROMANCE if sets is None else sets, Config())
    table = table.named_as_in(run.corpus.languages)
    predictor = (system := run.system(run.config.seeds)).predictor
    directions = [
        direction
        for direction in table.directions
        if not direction.is_diagonal and any(direction in learnt for learnt in predictor.directions)
    ]
    items = []  # a direction, the source form, its right answers, and those of another set
    for source, target in directions:
        known = {canonical(phone): phone for phone in predictor.inventory(source)}
        shared = [name for name in table.sets[source] if name in table.sets[target]]
        golds = [
            {spelt(table.forms[i].phones) for i in table.sets[target][name]} for name in shared
        ]
        for index, name in enumerate(shared):
            phones = table.forms[table.sets[source][name][0]].phones
            if table.notation[source] != SEGMENTED:
                phones = regroup(tuple(map(canonical, phones)), known)
            phones = tuple(known.get(canonical(phone), phone) for phone in phones)
            items.append(
                (Direction(source, target), phones, golds[index], golds[index - len(shared) // 2])
            )
    if not items:
        raise JaxcogError(
            f"The minimal sets are in {', '.join(table.languages)}, and {run.path} has no "
            "direction between those. Give your own as a cognate table, with --sets FILE."
        )
    asked = [[item for item in items if item[0] in learnt] for learnt in predictor.directions]
    answers = system.predict(
        [
            [Query({d.source: phones}, d.target) for d, phones, *_ in seed_items]
            for seed_items in asked
        ],
        N_BEST,
    )
    values = defaultdict(list)
    for seed, seed_items, found in zip(run.config.seeds, asked, answers):
        for ((source, _), phones, right, other), hypotheses in zip(seed_items, found):
            words = [spelt(hypothesis.phones) for hypothesis in hypotheses]
            ranks = [rank for rank, word in enumerate(words, 1) if word in right]
            values["5-best accuracy", source, seed].append(100 * bool(ranks))
            values["mean rank, where found", source, seed] += ranks[:1]
            values["accuracy of copying", source, seed].append(100 * (spelt(phones) in right))
            values["accuracy on mismatched sets", source, seed].append(
                100 * any(word in other for word in words)
            )
    origin = (
        f"the sets in {Path(described(sets)).name}"
        if sets is not None
        else "model-labelled Romance minimal sets"
    )
    return Probed(
        f"Sound correspondences by source language, on {origin}.",
        [Measure(*key, fmean(hits)) for key, hits in values.items() if hits],
        counts=Counter(direction.source for direction, *_ in items),
    )
