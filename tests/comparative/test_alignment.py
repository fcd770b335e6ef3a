import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxcog
from jaxcog.comparative.alignment.aligner import GAP_SCORE, Aligner
from jaxcog.comparative.alignment.sets import Alignments, pair_columns, shared_columns
from jaxcog.comparative.correspondences.evidence import Evidence
from jaxcog.comparative.correspondences.rules import sites_in
from jaxcog.data.phones import GAP, sounds_of

WORDS = st.lists(st.sampled_from(["p", "t", "tʃ", "a", "ˈiː", "˥", "<", "+"]), max_size=6).map(
    tuple
)
SETS = st.lists(st.lists(st.tuples(st.sampled_from("ABC"), WORDS), max_size=4), max_size=4)


@given(SETS, SETS)
def test_aligned_sets_keep_every_word_whole_and_in_order(learnt, new):
    for words, rows in zip(learnt + new, Alignments(learnt)(learnt + new), strict=True):
        assert rows.keys() == set(words) and len(set(map(len, rows.values()))) < 2
        assert all(tuple(p for p in row if p != GAP) == word[1] for word, row in rows.items())
        assert all(set(column) != {GAP} for column in zip(*rows.values()))
        for a, b in itertools.combinations(rows, 2):
            sites = sites_in(pair_columns(rows[a], rows[b]))
            assert [p for s in sites for p in s.reflex.split() if p != GAP] == [*sounds_of(b[1])]


@given(WORDS.map(sounds_of).filter(bool), WORDS.map(sounds_of).filter(bool))
def test_a_pair_gets_the_best_of_all_its_alignments(first, second):
    aligner = Aligner([("A", first), ("B", second)], at_an_edge=1.0)
    partners, scores = aligner.align(np.array([[0, 1]]))
    ours = scores.sum() + GAP_SCORE * (len(first + second) - 2 * (partners >= 0).sum())
    (a, b), odds = aligner.words.phones, aligner.scores.least + aligner.scores.family
    every = (
        sum(math.log(odds[a[i], b[j]]) for i, j in zip(left, right))
        + GAP_SCORE * (len(first + second) - 2 * count)
        for count in range(len(first) + 1)
        for left in itertools.combinations(range(len(first)), count)
        for right in itertools.combinations(range(len(second)), count)
    )
    assert ours == pytest.approx(max(every), abs=1e-4)


def test_the_data_s_own_correspondences_outweigh_likeness():
    stems = ["".join(own) for own in itertools.product("aiu", "mnl", "aiu")]
    pairs = [(f"s{s}", f"ʔ{s}") for s in stems] + [(f"m{s}ʔa", f"m{s}a") for s in stems]
    sets = [[("Old", tuple(a)), ("New", tuple(b))] for a, b in pairs]
    asked = ("Old", tuple("masʔu")), ("New", tuple("maʔu"))
    assert "".join(Alignments([]).pair(*asked)[1]) == "ma∅ʔu"
    assert "".join(Alignments(sets).pair(*asked)[1]) == "maʔ∅u"


def test_a_morpheme_that_one_word_lacks_is_left_out():
    rows = Alignments([]).pair(("A", tuple("ta+mate")), ("B", tuple("hoʔo+make+a")))
    assert shared_columns(*rows) == list(zip("mate", "make"))


def test_a_set_s_card_and_the_counts_show_the_same_columns(shared):
    corpus = jaxcog.read_corpus(shared / "polynesian" / "sets.tsv")
    evidence, checked = Evidence(corpus), 0
    found = evidence.between("PPn", "Tahitian")
    for pair, columns in zip(found.pairs, found.columns):
        forms = [form for form in corpus.forms if form.set == pair[0].set]
        card = dict(zip(forms, evidence.aligned_set(forms)))
        shown = " ".join(map(str, pair_columns(card[pair[0]], card[pair[1]])))
        checked += " ".join(map(str, columns)) in shown
    assert checked == len(found.pairs) > 50


def test_an_irregular_first_or_last_consonant_is_a_change_and_not_two_gaps():
    stems = [a + b + c for a in "aiu" for b in "pln" for c in "aiuo"]
    regular = [[("A", tuple(f"t{stem}t")), ("B", tuple(f"k{stem}k"))] for stem in stems]
    odd = [[("A", tuple("tepet")), ("B", tuple(word))] for word in ("mepek", "kepem")]
    for rows in Alignments([*regular, *odd])(odd):
        assert [row for _, row in rows] == list(rows.values())
