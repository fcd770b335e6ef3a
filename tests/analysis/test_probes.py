"""Each probe finds a signal that is planted in a made-up family, and none in its control."""

from collections import defaultdict
from dataclasses import replace
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxcog
from benchmarks.family import family, write_family
from jaxcog import Config, JaxcogError
from jaxcog.analysis.probes import phonotactics, protoform
from jaxcog.analysis.probes.running import run_probe
from jaxcog.data.corpus import Direction
from jaxcog.data.splits import Splitter
from tests.support import SMALL, read


def means(result, column=None):
    values = defaultdict(list)
    for measure in result:
        if column in (None, measure.column):
            values[measure.row].append(measure.value)
    return {row: fmean(own) for row, own in values.items()}


def test_phonotactics_finds_that_consonants_and_vowels_alternate(run, monkeypatch):
    monkeypatch.setattr(phonotactics, "UPDATES", 80)
    found = means(run_probe("phonotactics", [run]))
    assert min(found["fine-tuned"], found["phone bigrams"]) > 80
    assert found["frozen"] > found["shuffled labels"]
    assert found["shuffled labels"] == pytest.approx(50, abs=6)


@given(st.lists(st.text("abc", min_size=1, max_size=4).map(tuple), min_size=1, max_size=30))
def test_a_swap_changes_its_word_and_stays_beside_it(words):
    pairs = phonotactics.swapped_pairs(words, "A")
    assert len({copy for _, copy in pairs} - set(words)) == len(pairs)
    assert all(sorted(word) == sorted(copy) for word, copy in pairs)
    if pairs:
        split = phonotactics.split_of(phonotactics.labelled({"A": pairs}, False), 0)
        (direction,) = split.parts
        sets = [
            {split.corpus.forms[s].set for s, _ in split.pairs(direction, part)}
            for part in ("train", "dev", "test")
        ]
        assert sum(map(len, sets)) == len(pairs)


def test_phones_finds_places_that_merge(tmp_path):
    """Two daughters keep only a consonant's place and a vowel's pole."""
    merged = str.maketrans("bmfvdnslrɡxeɛoɔ", "pppptttttkkiiuu")
    corpus = family(0, 400)
    forms = [
        form._replace(
            language=name,
            phones=tuple(
                p.translate(merged) if name != "A" and p != "tʃ" else p for p in form.phones
            ),
        )
        for form in corpus.forms
        for name in "ABC"
    ]
    table = write_family(
        tmp_path / "a.tsv", replace(corpus, languages=tuple("ABC"), forms=tuple(forms))
    )
    run = jaxcog.train(
        table, out=tmp_path / "run", progress=False, **SMALL | {"setup": "m-nmt", "weight_decay": 1}
    )
    result = run_probe("phones", [run])
    found = means(result, "place")
    assert found["trained"] > found["chance"] + 35
    assert found["untrained"] < found["chance"] + 15
    assert (len(result.points[0]["pca"]), len(result.points[0]["tsne"])) == (3, 2)


def test_correspondences_finds_the_sound_laws(run, smt, tmp_path):
    """The family's laws come from its seed, so these are new words under the same laws."""
    sets = write_family(tmp_path / "sets.tsv", family(3, 30, syllables=(2, 2)))
    for system, least in ((run, 50), (smt, 95)):
        found = means(run_probe("correspondences", [system], sets=sets))
        assert found["5-best accuracy"] > least
        assert found["accuracy on mismatched sets"] < 5
        assert 1 <= found["mean rank, where found"] < 2.5
    with pytest.raises(JaxcogError, match="--sets FILE"):
        run_probe("correspondences", [smt])


def test_protoform_is_read_from_a_trained_encoder(smt, tmp_path):
    data = family(3, 300, coverage=0.9)
    run = jaxcog.train(data, out=tmp_path, ancestor="la", progress=False, **SMALL)
    found = means(run_probe("protoform", [run]))
    assert found["frozen m-nmt+m"] > found["frozen untrained"] + 5
    assert list(found) == ["bi-nmt trained on it", "frozen m-nmt+m", "frozen untrained"]
    with pytest.raises(JaxcogError, match="never saw"):
        run_probe("protoform", [run], ancestor="L0")
    with pytest.raises(JaxcogError, match="needs an encoder"):
        run_probe("protoform", [smt])


def test_test_etyma_are_held_out_in_every_language():
    corpus = protoform.etyma_corpus(read(None), ["es", "it", "rup"], "la")
    split = Splitter(corpus, Config())(0)
    train, test = (
        {
            corpus.forms[t].phones
            for name in ("es", "it", "rup")
            for _, t in split.pairs(Direction(name, "la"), part)
        }
        for part in ("train", "test")
    )
    assert len(test) > 300
    assert not train & test
