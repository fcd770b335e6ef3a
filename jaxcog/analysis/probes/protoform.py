"""Does an encoder that never saw the ancestor hold enough to predict it?"""

from collections.abc import Sequence

from jaxcog.analysis.comparison import names_of
from jaxcog.analysis.probes.encoders import (
    FROZEN,
    encoders_of,
    predictor_of,
    probe_config,
    train_on,
)
from jaxcog.analysis.probes.heads import SmallDecoder, with_head
from jaxcog.analysis.rows import Measure, Probed
from jaxcog.data.corpus import Corpus, Direction, Form, Pair
from jaxcog.data.selection import selecting_metric
from jaxcog.data.splits import Splitter, components
from jaxcog.exceptions import JaxcogError
from jaxcog.predicting.run import Run

EPOCHS = 20


def etyma_corpus(corpus: Corpus, languages: Sequence[str], ancestor: str) -> Corpus:
    """Return words with their etyma.

    A set is one etymon with all its reflexes, so none is split.
    """
    number: dict[tuple, int] = {}
    listed = [
        Pair(
            number.setdefault(corpus.forms[word][:2], len(number)),
            number.setdefault(corpus.forms[etymon][:2], len(number)),
        )
        for language in languages
        for word, etymon, _ in corpus.pairs(Direction(language, ancestor)).tolist()
    ]
    sets = components(len(number), [pair[:2] for pair in listed])
    forms = tuple(
        Form(language, phones, str(sets[index])) for (language, phones), index in number.items()
    )
    return Corpus((*languages, ancestor), forms, tuple(dict.fromkeys(listed)))


def probe(*runs: Run, ancestor: str | None = None) -> Probed:
    first, ancestor = runs[0], runs[0].language(ancestor or runs[0].config.ancestor)
    stored = first.folder.corpus()
    if not ancestor:
        raise JaxcogError(f"{first.path} has no ancestor. Train with --set ancestor=LANGUAGE.")
    for run in runs:
        if ancestor not in stored.languages or ancestor in run.corpus.languages:
            raise JaxcogError(
                f"{run.path} does not keep {ancestor!r} as an ancestor that it never saw. Train "
                "with --set ancestor=LANGUAGE, and leave that language out of --languages."
            )
        lineage = (run.split_of(seed, with_lineage=True).inherited for seed in run.config.seeds)
        if run.config.init and any(ancestor in pairs.languages for pairs in lineage):
            raise JaxcogError(f"{run.path} started from a run that has trained on {ancestor}.")
        if run.manifest["data"]["fingerprint"] != stored.fingerprint:
            raise JaxcogError(f"{run.path} and {first.path} were trained on different data.")
    encoders = [encoders_of(run) for run in runs]
    seeds = sorted(set.intersection(*map(set, encoders)))
    languages = [
        language
        for language in first.corpus.languages
        if len(stored.pairs(Direction(language, ancestor)))
        and all(language in by_seed[s] for by_seed in encoders for s in seeds)
    ]
    if not seeds or not languages:
        raise JaxcogError(
            f"These runs share no seed, or no language that has words with an etymon in {ancestor}."
        )
    corpus = etyma_corpus(stored, languages, ancestor)
    config = probe_config(first, languages, ancestor, epochs=EPOCHS, n_best=1)
    splitter = Splitter(corpus, config)
    splits, metric = {seed: splitter(seed) for seed in seeds}, selecting_metric(corpus, config)

    measures = []
    conditions = [
        ("bi-nmt trained on it", first, None, ()),
        *(
            (f"frozen {name}", run, by_seed, FROZEN)
            for name, run, by_seed in zip(names_of(runs), runs, encoders)
        ),
        ("frozen untrained", first, None, FROZEN),
    ]
    for name, run, by_seed, frozen in conditions:
        model = predictor_of(run).network.architecture
        config = probe_config(run, languages, ancestor, epochs=EPOCHS, n_best=1)
        model = with_head(model, SmallDecoder) if frozen else model
        for results in train_on(by_seed, model, config, corpus, splits, frozen):
            measures += [
                Measure(name, s.source, s.seed, getattr(s, metric)) for s in results.scores(name)
            ]
    return Probed(
        f"Test {'BLEU' if metric == 'bleu' else 'edit distance'} at predicting {ancestor}, on "
        "etyma held out from the probe.",
        measures,
        counts={n: len(splits[seeds[0]].inputs(Direction(n, ancestor), "test")) for n in languages},
    )
