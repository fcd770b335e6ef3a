"""Can a classifier tell an encoded word from the same word with two adjacent phones swapped?"""

import itertools
from collections.abc import Sequence

import numpy as np
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from jaxcog.analysis.probes.encoders import (
    FROZEN,
    encoders_of,
    predictor_of,
    probe_config,
    train_on,
)
from jaxcog.analysis.probes.heads import Classifier, with_head
from jaxcog.analysis.rows import Measure, Probed
from jaxcog.data.corpus import Corpus, Direction, Form, Pair, Phones
from jaxcog.data.splits import DEV, TEST, TRAIN, Split, rng_for
from jaxcog.exceptions import JaxcogError
from jaxcog.predicting.run import Run

LABEL = "real or swapped"  # the language that labels are words of
FEWEST_WORDS, MOST_WORDS = 20, 1500
UPDATES = 400


def swapped_pairs(words: Sequence[Phones], language: str) -> list[tuple[Phones, Phones]]:
    """Return words with a swapped copy each, which is no real word and no other word's copy."""
    rng, taken, pairs = rng_for("swaps", language), set(words), []
    distinct = sorted(taken)
    for word in (distinct[index] for index in rng.permutation(len(distinct))):
        swaps = (
            (*word[:i], word[i + 1], word[i], *word[i + 2 :])
            for i in rng.permutation(len(word) - 1)
        )
        if copy := next((swap for swap in swaps if swap not in taken), None):
            taken.add(copy)
            pairs.append((word, copy))
    return pairs[:MOST_WORDS]


def labelled(pairs: dict[str, list[tuple[Phones, Phones]]], is_shuffled: bool) -> Corpus:
    forms, listed = [Form(LABEL, ("real",), ""), Form(LABEL, ("swapped",), "")], []
    for language, its_pairs in pairs.items():
        labels = np.tile([0, 1], len(its_pairs))
        labels = rng_for("labels", language).permutation(labels) if is_shuffled else labels
        listed += [Pair(len(forms) + index, label) for index, label in enumerate(labels.tolist())]
        forms += [
            Form(language, word, str(index))
            for index, pair in enumerate(its_pairs)
            for word in pair
        ]
    return Corpus((*pairs, LABEL), tuple(forms), tuple(listed))


def split_of(corpus: Corpus, seed: int) -> Split:
    """Split words 70/10/20, with a word and its copy on the same side."""
    parts = {}
    for language in corpus.languages[:-1]:
        count = len(corpus.sets[language])
        shares = np.resize(np.array([TEST, TEST, DEV, *[TRAIN] * 7], np.int8), count)
        parts[Direction(language, LABEL)] = np.repeat(
            rng_for("probe", seed, language).permutation(shares), 2
        )
    return Split(corpus, parts)


def bigram_accuracy(split: Split, direction: Direction) -> float:
    """Measure how easy the task is, by logistic regression on which pairs of phones a word has."""
    train, test = split.pairs(direction, "train"), split.pairs(direction, "test")
    words = ([split.corpus.forms[form].phones for form in rows[:, 0]] for rows in (train, test))
    seen, unseen = (
        [dict.fromkeys(map(" ".join, itertools.pairwise(("#", *w, "#"))), 1) for w in part]
        for part in words
    )
    vectorizer = DictVectorizer().fit(seen)
    model = LogisticRegression(max_iter=1000).fit(vectorizer.transform(seen), train[:, 1])
    return 100 * float(model.score(vectorizer.transform(unseen), test[:, 1]))


def probe(run: Run) -> Probed:
    encoders = encoders_of(run)
    pairs = {
        language: swapped_pairs(run.corpus.words(language), language)
        for language in next(iter(encoders.values()))
    }
    pairs = {
        language: its_pairs
        for language, its_pairs in pairs.items()
        if len(its_pairs) >= FEWEST_WORDS
    }
    if not pairs:
        raise JaxcogError(
            f"The phonotactics probe needs a language with {FEWEST_WORDS} words or more."
        )
    config = probe_config(
        run,
        list(pairs),
        LABEL,
        updates=UPDATES,
        select="edit_distance",
        label_smoothing=0,
        dropout=0,
        beam=1,
    )
    model = with_head(predictor_of(run).network.architecture, Classifier)
    conditions = {
        "frozen": (encoders, FROZEN, False),
        "random": (None, FROZEN, False),
        "fine-tuned": (encoders, (), False),
        "shuffled labels": (encoders, FROZEN, True),
    }
    measures = []
    for name, (given, frozen, is_shuffled) in conditions.items():
        corpus = labelled(pairs, is_shuffled)
        splits = {seed: split_of(corpus, seed) for seed in encoders}
        for results in train_on(given, model, config, corpus, splits, frozen):
            measures += [Measure(name, s.source, s.seed, s.accuracy) for s in results.scores(name)]
    corpus = labelled(pairs, is_shuffled=False)
    for seed in encoders:
        split = split_of(corpus, seed)
        measures += [
            Measure("phone bigrams", d.source, seed, bigram_accuracy(split, d)) for d in split.parts
        ]
    return Probed(
        "Accuracy at telling a word from a copy with two phones swapped. Chance is 50.",
        measures,
        counts={d.source: len(split.inputs(d, "test")) for d in split.parts},
    )
