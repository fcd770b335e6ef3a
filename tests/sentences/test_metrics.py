import itertools
import json
import os

import numpy as np
import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import jaxcog
from jaxcog.reading.formats.text import read_lines
from jaxcog.sentences.metrics import automatic, meteor
from jaxcog.sentences.metrics.ter import QuickTER
from jaxcog.sentences.moses import preprocess
from tests.support import rows


def published(shared, cli, language, *options):
    expected = [row for row in rows(shared / "published/wmt18.tsv") if row["target"] == language]
    files = [shared / "wmt18/submissions" / row["file"] for row in expected]
    reference = shared / f"multi30k/test_2018_flickr.lc.norm.tok.{language}"
    found = json.loads(cli("score", *files, "--reference", reference, "--json", *options)[1])
    return [{key: [own[key] for own in table] for key in table[0]} for table in (found, expected)]


@pytest.mark.slow
def test_german_scores_are_the_published_ones(shared, cli):
    lta = shared / "wmt18/lta/ENDE_MLTD_test2018.txt"
    found, expected = published(shared, cli, "de", "--metrics", "bleu,meteor", "--lta", lta)
    np.testing.assert_allclose(found["bleu"], np.double(expected["bleu"]), atol=0.1)
    assert [f"{x:.2f}" for x in found["lta"]] == expected["lta"]
    ours, by_bleu = (
        stats.spearmanr(found[key], np.double(expected["meteor"])).statistic
        for key in ("meteor_exact_stem", "bleu")
    )
    assert ours > by_bleu
    assert found["is_winner"] == [True] + [False] * 16


@pytest.mark.parametrize("language", ["en", "de", "fr", "cs"])
def test_preprocessing_gives_the_released_tokens(shared, language):
    raw = read_lines(shared / f"multi30k/raw/val.{language}.gz")[:300]
    released = read_lines(shared / f"multi30k/val.lc.norm.tok.{language}")[:300]
    assert np.mean(np.array(preprocess(raw, language)) == released) > 0.98


def test_every_way_to_write_a_french_apostrophe_is_one():
    ways = ["L’homme.", "l&apos; homme .", "l &apos; homme .", "l &amp; apos ; homme ."]
    assert set(preprocess(ways, "fr")) == {"l&apos; homme ."}


@pytest.mark.parametrize(
    ("hypothesis", "precision", "recall", "fragmentation"),
    [
        ("the cat sat on the mat", 1, 1, 0),
        ("on the mat sat the cat", 1, 1, 3 / 6),
        ("the cats sat on the mat", 2.7 / 3, 2.7 / 3, 0),
        ("the cat was sat on a mat", 2.75 / 3.25, 2.75 / 3, 3 / 5),
    ],
)
def test_meteor_follows_its_formula(hypothesis, precision, recall, fragmentation):
    """In English a content word weighs 0.75, a function word 0.25, and a stem match 0.6."""
    counts = meteor.statistics(
        hypothesis, "the cat sat on the mat", "en", {"the", "on", "a", "was"}
    )
    mean = precision * recall / (0.85 * precision + 0.15 * recall)
    expected = 100 * mean * (1 - 0.6 * fragmentation**0.2)
    assert meteor.score(np.array(counts), "en") == pytest.approx(expected)


@given(st.text("abc", max_size=4), st.text("abc", max_size=4))
def test_meteor_s_alignment_is_the_best_of_all(ours, gold):
    def cost(links):
        return -len(links), sum(links.get(i - 1) != j - 1 for i, j in links.items())

    every = (
        {i: j for i, j in enumerate(order) if j < len(gold) and ours[i] == gold[j]}
        for order in itertools.permutations(range(len(gold) + len(ours)), len(ours))
    )
    links, chunks = meteor.align(list(ours), list(gold), str)
    assert (-len(links), chunks) == cost(links) == min(map(cost, every))


def test_randomisation_agrees_with_the_exact_sign_test():
    metric = automatic.Metric("share", None, lambda sums: sums[0])
    a, b = np.array([[1.0]] * 14 + [[0.0]] * 6), np.array([[0.0]] * 14 + [[1.0]] * 6)
    assert metric.p_value(a, b) == pytest.approx(stats.binomtest(14, 20).pvalue, abs=0.02)
    assert metric.p_value(a, a) == 1


def test_table_ranks_marks_ties_and_calls_the_user_s_jar(tmp_path, cli, monkeypatch):
    gold = [f"ein mann sieht {n} rote hunde im park" for n in range(30)]
    texts = {"gold.de": gold, "near": ["ein mann", *gold[1:]], "far": [x[9:] for x in gold]}
    for name, lines in texts.items():
        (tmp_path / name).write_text("\r\n".join(lines))
    (tmp_path / "java").write_text('#!/bin/sh\necho "Final score: 0.$(wc -l < "$4")$#"')
    (tmp_path / "java").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.chdir(tmp_path)
    command = "score", "far", "near", "gold.de", "--reference", "gold.de", "--metrics", "ter,chrf"
    found = json.loads(cli(*command, "--baseline", "far", "--meteor-jar", "java", "--json")[1])
    assert [(row["rank"], row["is_winner"]) for row in found] == [(3, False), (2, True), (1, True)]
    assert found[0]["ter"] == 25 and found[0]["ter_p"] == 1 and found[1]["chrf_p"] < 0.01
    assert found[0]["meteor"] == pytest.approx(30.7)
    assert cli(*command)[1].splitlines()[1].startswith("gold.de")
    assert "has 2 lines" in cli("score", "java", "--reference", "gold.de")[2]


def test_ratings_are_standardised_by_rater_and_clustered(tmp_path, cli):
    """The harsh rater sees mostly the best system, whose raw mean is so the lowest."""
    rng, lines = np.random.default_rng(0), ["Rater;System;Segment;Score"]
    for segment, (system, quality) in itertools.product(
        range(60), {"a": 20, "b": 0, "c": 0}.items()
    ):
        is_harsh = rng.random() < (0.9 if system == "a" else 0.3)
        score = (20 if is_harsh else 70) + quality + rng.normal(0, 3)
        lines.append(f"{is_harsh};{system};{segment};{score:.1f}".replace(".", ","))
    (tmp_path / "r.csv").write_text("\n".join(lines))
    found = json.loads(cli("score", "--ratings", tmp_path / "r.csv", "--json")[1])
    assert [row["cluster"] for row in found] == [1, 2, 2]
    assert found[0]["system"] == "a" and found[0]["mean"] < found[2]["mean"]
    assert sum(row["z"] for row in found) == pytest.approx(0, abs=1e-9)


def test_preprocessing_follows_moses():
    raw = {"en": 'A man\'s dog, "Rex", runs.', "fr": "L'homme mange."}
    assert preprocess([raw["en"]], "en") == ["a man &apos;s dog , &quot; rex , &quot; runs ."]
    assert preprocess([raw["fr"]], "fr") == ["l&apos; homme mange ."]


def test_a_long_file_that_is_counted_in_parts_has_sacrebleu_s_score(monkeypatch):
    monkeypatch.setattr("jaxcog.sentences.metrics.automatic.PART", 4)
    golds = [f"a man {n} walks {n % 3} dogs" for n in range(14)]
    lines = [f"a man {n % 5} walks the {n % 3} dogs" for n in range(14)]
    (row,) = jaxcog.score(lines, reference=golds, metrics="chrf")
    assert row["chrf"] == pytest.approx(sacrebleu.corpus_chrf(lines, [golds]).score)


@pytest.mark.parametrize(("length", "kinds"), [(0, 2), (6, 3), (15, 10), (45, 8), (75, 500)])
def test_ter_is_sacrebleu_s_for_any_shifts_and_lengths(length, kinds):
    rng = np.random.default_rng(length)

    def spoilt(words):
        parts = np.split(words, np.sort(rng.integers(len(words) + 1, size=3)))
        moved = np.concatenate([parts[i] for i in rng.permutation(4)[: rng.integers(2, 5)]])
        moved = np.where(rng.random(len(moved)) < 0.15, rng.integers(kinds), moved)
        return " ".join(map(str, [*moved, *rng.integers(kinds, size=rng.integers(3))]))

    for _ in range(4 if length > 40 else 60):
        words = rng.integers(kinds, size=length)
        line, golds = spoilt(words), [" ".join(map(str, words)), spoilt(words)]
        for some in (golds[:1], golds):
            ours, theirs = (k().sentence_score(line, some) for k in (QuickTER, sacrebleu.TER))
            assert (ours.num_edits, ours.ref_length) == (theirs.num_edits, theirs.ref_length)
