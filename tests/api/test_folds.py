import math
from collections import Counter

import pytest
import sacrebleu
from hypothesis import given, settings
from hypothesis import strategies as st

import jaxcog
from benchmarks.family import family
from jaxcog import Config, JaxcogError
from jaxcog.config import load_config
from jaxcog.data.corpus import Direction
from jaxcog.data.splits import TEST, Splitter
from jaxcog.runs.checkpoints import Checkpoints
from tests.support import SMALL, flags, rows

FOLDED = {key: value for key, value in SMALL.items() if key != "seeds"} | {"folds": 2}


@settings(max_examples=15)
@given(st.integers(2, 7), st.integers(0, 99), st.sampled_from(["sets", "pairs"]))
def test_each_pair_is_tested_in_exactly_one_fold(folds, seed, split):
    corpus = family(3, 60, seed, coverage=0.8)
    splitter = Splitter(corpus, Config(folds=folds, split=split))
    splits = [splitter(seed, fold) for fold in range(folds)]
    for direction in corpus.directions:
        assert (sum(one.parts[direction] == TEST for one in splits) == 1).all()


def test_four_folds_of_romance9_test_every_set_once_and_are_of_like_size():
    corpus = jaxcog.read_corpus()
    splitter = Splitter(corpus, Config(folds=4))
    splits = [splitter(0, fold) for fold in range(4)]

    def sets(split, part):
        return {corpus.forms[s].set for d in split.parts for s, _ in split.pairs(d, part).tolist()}

    tested = Counter(name for split in splits for name in sets(split, "test"))
    assert tested == Counter({form.set for form in corpus.forms})
    assert not sets(splits[0], "test") & (sets(splits[0], "train") | sets(splits[0], "dev"))
    sizes = [len(split.pairs(Direction("es", "it"), "test")) for split in splits]
    assert max(sizes) < 1.15 * min(sizes)


def test_folds_take_one_seed_unless_given_more():
    assert [len(load_config(folds=4, **more).seeds) for more in ({}, {"seeds": 3})] == [1, 3]
    with pytest.raises(JaxcogError, match="split of its own"):
        jaxcog.train([{"a": "p a", "b": "f a", "SPLIT": "train"}], folds=2)


@pytest.mark.filterwarnings("ignore::jaxcog.JaxcogWarning")
def test_a_run_with_folds_answers_with_all_that_it_has_learnt(tmp_path):
    """Each set has a sound of its own, which only the folds that trained on the set can know."""
    own = [(chr(0x4E00 + n), chr(0x5E00 + n)) for n in range(20)]
    table = [{"COGID": n + 1, "a": f"p {a} t", "b": f"f {b} t"} for n, (a, b) in enumerate(own)]
    run = jaxcog.train(table, out=tmp_path / "run", setup="smt", folds=5, dev_share=0)

    def right(**fold):
        found = run.predict([row["a"] for row in table], "a", "b", **fold)
        return sum(one.prediction == row["b"] for one, row in zip(found, table))

    assert (right(fold=0), right()) == (16, 20)
    assert {s.accuracy for s in run.scores if (s.source, s.target) == ("a", "b")} == {0}
    filled = jaxcog.fill([row | {"b": "?"} for row in table], run=run)
    assert [one.prediction for one in filled] == [row["b"] for row in table]
    with pytest.raises(JaxcogError, match="trained on all"):
        run.evaluate(table)


def test_a_run_s_split_lists_only_the_directions_that_it_used(table, tmp_path):
    run = jaxcog.train(table, out=tmp_path / "run", setup="smt", directions="L0>L1", seeds=1)
    assert {(row.source, row.target) for row in run.split} == {("L0", "L1")}


def test_a_run_with_folds_is_scored_on_all_words_resumes_and_is_compared(table, tmp_path, cli):
    def interrupt(end):
        if end.epoch == 3:
            raise KeyboardInterrupt

    run = jaxcog.train(table, out=tmp_path / "whole", progress=False, **FOLDED)
    out = tmp_path / "resumed"
    with pytest.raises(KeyboardInterrupt):
        jaxcog.train(table, out=out, callbacks=interrupt, checkpoint_seconds=0, **FOLDED)
    assert Checkpoints.latest_in(out / "checkpoints")
    code, grid, _ = cli("train", table, "--out", out, "--resume", *flags(**FOLDED))
    assert (code, "all 2 folds" in grid) == (0, True)
    assert rows(out / "predictions.tsv") == rows(run.path / "predictions.tsv")
    assert {row.fold for row in run.history} == {0, 1}

    (score,) = [s for s in run.scores if s[2:5] == ("L0", "L1", "test")]
    best = [p for p in run.predictions if (*p[1:4], p.rank) == ("L0", "L1", "test", 1)]
    assert score.n == len(best) == len(run.corpus.pairs(Direction("L0", "L1")))
    bleu = sacrebleu.corpus_bleu(
        [p.prediction for p in best], [[p.gold for p in best]], tokenize="none"
    )
    assert score.bleu == pytest.approx(bleu.score, abs=1e-3)
    assert [s.bleu for s in run.evaluate()] == pytest.approx([s.bleu for s in run.scores], abs=1e-3)
    last = best[-1]
    drawn = run.predict(last.input, "L0", "L1", sample=30, temperature=0.01)
    assert len(drawn) == 30 and len({round(row.logprob, 3) for row in drawn}) == 2  # one a fold
    assert run.predict(last.input, "L0", "L1", fold=1)[0].logprob == pytest.approx(
        last.logprob, abs=1e-3
    )

    each = [run.logprob(last.input, last.gold, "L0", "L1", fold=fold)[0] for fold in (0, 1)]
    together = run.logprob(last.input, last.gold, "L0", "L1")[0]
    assert math.exp(together) == pytest.approx(sum(map(math.exp, each)) / 2, rel=1e-4)

    smt = jaxcog.train(table, out=tmp_path / "smt", setup="smt", directions="L0>L1", folds=2)
    assert jaxcog.compare(run, smt).scores[0, 0] == pytest.approx(score.bleu, abs=1e-3)
    page = jaxcog.report(run, smt, out=tmp_path / "report.html").read_text(encoding="utf-8")
    assert "sets, 2 folds" in page and "Learning curves" in page

    (out / "seeds/0/folds/1/model.json").unlink()
    assert "folds/1/model.json is missing" in cli("train", "--out", out, "--resume")[2]
    assert rows(out / "scores.tsv") == rows(run.path / "scores.tsv")
