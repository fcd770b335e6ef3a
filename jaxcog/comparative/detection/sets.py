"""Join each concept's words into cognate sets, by average linkage over their pairs' chances."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from jaxtyping import Float, Int

from jaxcog.comparative.detection.pairs import cognate_chances, concepts_of, pairs_in
from jaxcog.data.corpus import Form
from jaxcog.exceptions import JaxcogError
from jaxcog.reading.draft import Reading
from jaxcog.reading.proposals import CONFIDENCE, by_word, cell_in, with_cells
from jaxcog.reading.words import Entry, Record

JOINED = 0.45  # Two sets are one if their pairs' mean chance is above this.
APART = 1e6  # the distance of two words that cannot be in one set


def with_detected_sets(reading: Reading) -> Reading:
    """Divide each concept's words into sets, and give each word its chance of being right.

    Where the linguist has set an id, all the ids of its concept stay, and other words may join
    them. Loans stay alone.
    """
    if reading.corpus.listed is not None:
        raise JaxcogError(
            "Pair files have no concepts to find cognates in. Leave out --cognates detect."
        )
    words = list(by_word(reading.records))
    records = [record for word in words for record in word]
    forms = [form._replace(gloss=form.gloss or form.set) for form, _ in records]
    had = [form.set if _has_an_id(entry) else "" for form, entry in records]
    settled = {f.gloss for f, name, r in zip(forms, had, records) if name and not _is_open(r)}
    kept = {name for form, name in zip(forms, had) if form.gloss in settled}
    given = [name if name in kept else "" for name in had]
    loans = {form.set for form, entry in records if entry.loan is not None}
    of_word = np.arange(len(words)).repeat(list(map(len, words)))
    labels, confidences = _detected(forms, concepts_of(forms, loans), given, of_word)

    # A set keeps the id that one of its words had, so that the linguist's notes on it still hold.
    names = {label: name for label, name in zip(labels, given) if name}
    old = {*had, *(entry.loan.lstrip("-") for _, entry in records if entry.loan)}
    taken, free = set(kept), (str(n) for n in itertools.count(1) if str(n) not in old)
    for label, name in zip(labels, had):
        if label not in names:
            names[label] = name if name and name not in taken else next(free)
            taken.add(names[label])
    found, places = [], iter(range(len(records)))
    for word in words:
        own = [next(places) for _ in word]
        is_new = not all(given[at] for at in own)
        sure = f"{confidences[own].min():.2f}" * is_new
        marked = word[0].entry.word._replace(has_proposed_set=is_new)
        word = [
            Record(
                forms[at]._replace(set=given[at] or names[labels[at]]),
                entry._replace(is_alone=entry.loan is not None, word=marked),
            )
            for at, (_, entry) in zip(own, word)
        ]
        found += with_cells(word, {CONFIDENCE: sure})
    distinct = {form[:3]: form for form, _ in reversed(found)}
    ordered = tuple(distinct[key] for key in dict.fromkeys(form[:3] for form, _ in found))
    corpus = replace(reading.corpus, forms=ordered, is_one_way=False)
    proposed = [record for record in reading.proposed if record.form.set in kept]
    return reading._replace(corpus=corpus, records=found, is_detected=True, proposed=proposed)


def _has_an_id(entry: Entry) -> bool:
    return bool(entry.word.judgements) and not (entry.is_alone or entry.word.shares_its_row)


def _is_open(record: Record) -> bool:
    """Tell whether a word's id was proposed, in a list that has not been checked as a whole."""
    word = record.entry.word
    return word.has_proposed_set and cell_in(word.extras, CONFIDENCE) is not None


def _detected(
    forms: Sequence[Form],
    concepts: Sequence[Int[np.ndarray, "form"]],
    given: Sequence[str],
    of_word: Int[np.ndarray, "form"],
) -> tuple[list[int], Float[np.ndarray, "form"]]:
    """Return each form's set, and how far it fits that set and no other."""
    labels, confidences = np.arange(len(forms)), np.ones(len(forms))
    if not concepts:
        return labels.tolist(), confidences
    pairs = pairs_in(concepts).T
    ids, phones = (np.array(own)[pairs] for own in (given, [" ".join(f.phones) for f in forms]))
    known = np.where((ids != "").all(0), np.equal(*ids), np.nan)
    # Two morphemes of a word are cognate only where it is reduplicated.
    known[np.isnan(known) & np.equal(*of_word[pairs]) & np.not_equal(*phones)] = 0
    chances = cognate_chances(forms, concepts, known)
    distances = np.where(np.isnan(known), 1.001 - chances, APART * (1 - known))
    ends = np.cumsum([len(own) * (len(own) - 1) // 2 for own in concepts])
    for own, *of_pairs in zip(concepts, np.split(chances, ends), np.split(distances, ends)):
        sets, confidences[own] = _clustered(*of_pairs)
        labels[own] = own[np.unique(sets, True)[1]][sets]
    return labels.tolist(), confidences


def _clustered(
    chances: Float[np.ndarray, "pair"], distances: Float[np.ndarray, "pair"]
) -> tuple[Int[np.ndarray, "word"], Float[np.ndarray, "word"]]:
    from scipy.cluster import hierarchy
    from scipy.spatial.distance import squareform

    sets = hierarchy.fcluster(hierarchy.linkage(distances, "average"), 1 - JOINED, "distance") - 1
    is_member = np.eye(sets.max() + 1, dtype=bool)[sets]
    sizes = is_member.sum(0) - is_member
    means = squareform(chances) @ is_member / sizes.clip(1)
    inside = np.where(sizes[is_member] > 0, means[is_member], 1)
    return sets, inside * (1 - np.where(is_member, 0, means).max(1))
