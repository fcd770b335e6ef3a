"""The experiments of most papers, from Python and from the command line."""

import json
import subprocess
from collections import Counter
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import optax
import pytest
from flax import nnx
from scipy import stats

import jaxcog
from jaxcog import JaxcogError
from jaxcog.config import Config
from jaxcog.data.corpus import Direction
from jaxcog.data.overlap import for_new_directions
from jaxcog.data.splits import Splitter
from jaxcog.metrics.summary import seed_means
from jaxcog.models import RecurrentModel
from tests.support import SMALL, flags, launch

EXAMPLES = Path(__file__).parents[2] / "examples"


def sets_in(run, part, seed=0):
    return {row.set for row in run.split if (row.split, row.seed) == (part, seed)}


def score(run):
    return seed_means(run.scores, "test", "edit_distance")[0]


def test_a_learning_curve_has_nested_subsets_and_the_same_held_out_words(table, tmp_path, cli):
    out, page = tmp_path / "curve", tmp_path / "curve.html"
    given = "--setup", "smt", "--directions", "L0>L1", "--seeds", 2, "--out", out
    assert cli("sweep", table, "--vary", "train_share=0.02,0.3,1.0", *given)[0] == 0
    runs = [jaxcog.load(out / "points" / str(number)) for number in (1, 2, 3)]
    few, more, every = (sets_in(run, "train") for run in runs)
    assert few < more < every and len(more) == pytest.approx(0.3 * len(every), rel=0.15)
    assert sets_in(runs[0], "unused") == every - few and few != sets_in(runs[0], "train", seed=1)
    for part in ("dev", "test"):
        assert sets_in(runs[0], part) == sets_in(runs[2], part)
    assert score(runs[0]) > score(runs[2])
    assert cli("report", out, "--out", page)[0] == 0
    assert "The learning curve" in page.read_text(encoding="utf-8")


def test_a_share_is_all_that_a_network_and_its_rerankers_see(table):
    splitter = Splitter(corpus := jaxcog.read_corpus(table), Config(train_share=0.1))
    whole, thin = splitter(0), splitter.thinned(splitter(0), 0)
    kept = {corpus.forms[form].set for form in np.flatnonzero(thin.is_trained())}
    assert {form.set for form in thin.training_corpus().forms} <= kept
    assert thin.is_trained().sum() == pytest.approx(0.1 * whole.is_trained().sum(), rel=0.2)


@pytest.fixture(scope="module")
def bridged(table, tmp_path_factory):
    """It has never gone from L0 to L2."""
    out, directions = tmp_path_factory.mktemp("runs") / "bridged", "L0>L1,L1>L0,L1>L2,L2>L1"
    return jaxcog.train(table, out=out, directions=directions, progress=False, **SMALL)


def test_a_direction_that_was_never_trained_is_scored_and_compared(bridged, run, tmp_path, cli):
    code, grid, _ = cli("evaluate", bridged.path, "--directions", "L0>L2", "--out", tmp_path / "a")
    assert code == 0 and "n/a" not in grid
    saved, seen = jaxcog.load(tmp_path / "a"), sets_in(bridged, "train")
    tested = [row for row in saved.predictions if (row.split, row.seed, row.rank) == ("test", 0, 1)]
    assert len(tested) > 10 and not seen & {row.set for row in tested}
    answers = bridged.predict([row.input for row in tested], "L0", "L2")
    assert [row.prediction for row in answers] == [row.prediction for row in tested]
    assert cli("compare", saved.path, run.path)[0] == 0

    found = jaxcog.evaluate(bridged, directions="L0>L2", out=tmp_path / "b")
    assert found == jaxcog.evaluate(bridged, directions="L0>L2") == saved.evaluate()
    assert [row.direction for row in jaxcog.compare(found, run)][:2] == ["L0>L2", "mean"]
    with pytest.raises(JaxcogError, match="no folder"):
        jaxcog.compare(saved.evaluate(), run)
    assert "no job can go on" in cli("train", "--out", saved.path, "--resume", "--seeds", 3)[2]


def test_one_direction_scores_alone_as_it_does_among_the_others(run):
    alone, every = (jaxcog.evaluate(run, sources="all", directions=d) for d in ("L0>L1", ()))
    assert alone == [row for row in every if (row.source, row.target) == ("L0", "L1")]


def test_an_answer_learnt_from_a_third_language_is_not_zero_shot(table):

    corpus, new = jaxcog.read_corpus(table), Direction("L0", "L2")
    config = Config(split="mirrored", directions="L0>L1,L1>L2", test_share=0.4, dev_share=0)
    split = Splitter(corpus, config)(0)
    learnt = set(split.pairs(Direction("L1", "L2"), "train")[:, 1])
    before, after = (
        set(own.pairs(new, "test")[:, 1])
        for own in (split, for_new_directions(split, config, [new]))
    )
    assert before & learnt and after and not after & learnt


def test_a_system_of_single_directions_has_no_zero_shot(table, tmp_path):
    run = jaxcog.train(
        table, out=tmp_path, setup="smt", directions="L0>L1", seeds=1, progress=False
    )
    with pytest.raises(JaxcogError, match="both ends of L1>L0"):
        run.evaluate(directions="L1>L0")


class Told(RecurrentModel):
    """Its summary ends with what it was told."""

    def __init__(self, config, vocabulary, rngs, languages):
        super().__init__(config, vocabulary, rngs)
        self.encoder.seen = nnx.Param(jnp.zeros((languages, languages)))

    def encode(self, source, dropout):
        memory, pair = super().encode(source, dropout), (source.language, source.target_language)
        told = jnp.stack([self.encoder.seen[pair], *pair]).astype(memory.summary.dtype)
        return memory._replace(summary=memory.summary.at[-3:].set(told))


def test_a_model_is_told_its_languages_in_training_and_prediction(table, tmp_path):
    settings = SMALL | {"setup": "shared_all", "seeds": 1, "epochs": 2, "directions": "L2>L0,L1>L2"}
    run = jaxcog.train(table, out=tmp_path / "a", architecture=Told, progress=False, **settings)
    module, word = run.module("L2", "L0"), next(r.input for r in run.split if r.source == "L2")
    has_moved = np.asarray(module.model.encoder.seen[...]) != 0
    assert has_moved.tolist() == [[True, False, False], [False, True, True], [True, False, True]]
    assert run.encode(word, "L2", "L0")[0].summary[-2:].tolist() == [2, 0]
    best = run.predict(word, "L2", "L0")[0]
    tokens = module.target_tokens(best.prediction)
    own = module(module.source_tokens(word), tokens)[jnp.arange(len(tokens)), tokens].sum()
    assert own == pytest.approx(best.logprob, abs=1e-3)
    with pytest.raises(JaxcogError, match="joint model is not told"):
        jaxcog.train(table, out=tmp_path / "b", architecture=Told, joint=True, **settings)


@pytest.mark.slow
def test_the_film_example_trains_and_predicts_with_no_extra_file(table, tmp_path, cli):
    settings = SMALL | {"setup": "shared_all", "architecture": f"{EXAMPLES / 'film.py'}:Film"}
    assert cli("train", table, "--out", tmp_path, *flags(**settings))[0] == 0
    row = next(row for row in jaxcog.load(tmp_path).predictions if row.source != row.target)
    ends = "--from", row.source, "--to", row.target
    assert cli("predict", tmp_path, "--trust", *ends, row.input)[1] == row.prediction + "\n"


def test_a_module_trains_in_batches_and_becomes_a_run_again(table, run, tmp_path, cli):
    pairs = [
        r for r in run.split if (r.seed, r.source, r.target, r.split) == (0, "L0", "L1", "train")
    ]
    module, same = run.module("L0", "L1"), run.save(tmp_path / "same", run.module("L0", "L1"))
    assert same.predictions == [row for row in run.predictions if row.seed == 0]

    # It learns to answer each word with one and the same.
    sources = module.source_tokens([row.input for row in pairs[:32]])
    targets = module.target_tokens([pairs[0].gold] * 32)
    alone = module(module.source_tokens(pairs[3].input), targets[3])
    np.testing.assert_allclose(module(sources, targets)[3], alone, atol=1e-4, rtol=1e-4)
    module.train()
    call = nnx.jit(lambda own: own(sources, targets))
    assert not np.allclose(call(module), call(module))
    optimiser = nnx.Optimizer(module, optax.adam(0.03), wrt=nnx.Param)

    @nnx.jit
    def step(module, optimiser):
        def loss(own):
            return -jnp.take_along_axis(own(sources, targets), targets[..., None], -1).mean()

        optimiser.update(module, nnx.grad(loss)(module))

    for _ in range(40):
        step(module, optimiser)
    module.eval()
    assert np.array_equal(call(module), call(module))

    saved = run.save(tmp_path / "saved", module)
    said = cli("predict", saved.path, "--from", "L0", "--to", "L1", pairs[40].input)[1]
    assert said == pairs[0].gold + "\n"
    gaps = {
        row.direction: row.difference for row in jaxcog.compare(saved, run).between("saved", "run")
    }
    assert gaps["L0>L1"] < -20 and gaps["L2>L0"] == 0
    assert "weights were edited" in cli("compare", saved.path, run.path)[1]
    later = jaxcog.train(table, out=tmp_path / "later", init=saved, **SMALL | {"epochs": 1})
    assert "weights were edited" in later.cautions()[0]
    with pytest.raises(JaxcogError, match="cannot share a split"):
        jaxcog.train(table, out=tmp_path / "no", init=run, split_seed=0, **SMALL)
    other = run.module("L0", "L2")
    other.source_embedding[...] += 1
    with pytest.raises(JaxcogError, match="share their source_embedding"):
        run.save(tmp_path / "both", module, other)
    assert not (tmp_path / "both").exists()


def test_samples_come_as_often_as_the_model_finds_them_likely(run, cli):
    word = next(row.input for row in run.predictions if row.source == "L0")
    rows = run.predict(word, "L0", "L1", sample=1000)
    assert [row.rank for row in rows] == list(range(1, 1001))
    (common, _), *_ = counts = Counter(row.prediction for row in rows).most_common(3)
    for (answer, count), logprob in zip(counts, run.logprob(word, dict(counts), "L0", "L1")):
        assert stats.binomtest(count, 1000, np.exp(logprob)).pvalue > 0.001
        own = next(row.logprob for row in rows if row.prediction == answer)
        assert own == pytest.approx(logprob, abs=1e-3)
    cold, hot = (run.predict(word, "L0", "L1", sample=20, temperature=t) for t in (0.01, 5))
    assert {row.prediction for row in cold} == {common}
    assert len({row.prediction for row in hot}) > 15

    given = "predict", run.path, "--from", "L0", "--to", "L1", "--sample", 20, "--temperature", 5
    lines = cli(*given, "a", word)[1].splitlines()
    assert [line.split("\t")[3] for line in lines[20:]] == [row.prediction for row in hot]
    assert cli(*given, "--sample-seed", 1, word)[1].splitlines() != lines[20:]
    assert "not for both" in cli(*given, "--n-best", 2, word)[2]
    assert "Add --sample" in cli(*given[:6], "--temperature", 2, word)[2]


def test_seeds_on_one_split_are_tested_over_both_words_and_seeds(table, run, tmp_path, cli):
    assert cli("train", table, "--out", tmp_path, *flags(**SMALL, split_seed=1))[0] == 0
    one = jaxcog.load(tmp_path)
    assert sets_in(one, "test", 0) == sets_in(one, "test", 1) == sets_in(run, "test", 1)
    assert len(set(seed_means(one.scores, "test", "bleu").values())) == 2
    found = json.loads(cli("compare", tmp_path, "--json")[1])["differences"]
    assert all(row["p"] <= row["p_with_seeds"] <= 1 for row in found)
    assert "p with seeds" in cli("compare", tmp_path)[1]


def test_predict_answers_each_line_before_the_next_is_sent(run):
    rows = [
        r for r in run.predictions if (r.seed, r.source, r.target, r.rank) == (0, "L0", "L1", 1)
    ]
    given = "predict", run.path, "--from", "L0", "--to", "L1", "--input", "-"
    with launch(*given, stdin=subprocess.PIPE, env={"PYTHONUNBUFFERED": ""}) as server:
        for words, answer in [(rows[0].input, rows[0].prediction), ("", "")]:
            print(words, file=server.stdin, flush=True)
            assert server.stdout.readline() == answer + "\n"
        rest, _ = server.communicate("\n".join(row.input for row in rows))
    assert rest.splitlines() == [row.prediction for row in rows]


@pytest.mark.slow
def test_the_notebook_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    names = {}
    for cell in json.loads((EXAMPLES / "experiments.ipynb").read_text(encoding="utf-8"))["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    assert names["curve"].is_monotonic_increasing
    assert score(names["tuned"]) < 1.2 * score(names["run"])


def test_half_an_ensemble_writes_backward_and_both_halves_answer(table, tmp_path):
    settings = SMALL | {"seeds": 1, "members": 2, "both_ways": True}
    run = jaxcog.train(table, out=tmp_path / "a", progress=False, **settings)
    still = settings | {"both_ways": False, "epochs": 1, "learning_rate": 0}
    onward = jaxcog.train(table, out=tmp_path / "b", init=run, progress=False, **still)
    tables = (own.embeddings("L0", member=n)["a"] for own, n in ((run, 0), (onward, 1)))
    assert np.array_equal(*tables)
    forward, backward = (run.module("L0", "L1", member=member) for member in (0, 1))
    rows = [r for r in run.predictions if (r.source, r.target, r.rank) == ("L0", "L1", 1)]
    sources, golds = ([getattr(row, name) for row in rows] for name in ("input", "gold"))
    assert np.array_equal(
        forward.source_tokens(sources[0])[:-1][::-1], backward.source_tokens(sources[0])[:-1]
    )

    def chances(module, words):
        tokens = module.target_tokens(words)
        steps = jnp.take_along_axis(
            module(module.source_tokens(sources), tokens), tokens[..., None], -1
        )
        return np.exp(steps[..., 0].sum(1, where=tokens != 0))

    halves = [chances(module, golds) for module in (forward, backward)]
    assert min(map(np.median, halves)) > 1e-3
    found = np.exp(run.logprob(sources, golds, "L0", "L1"))
    np.testing.assert_allclose(found, np.mean(halves, 0), rtol=1e-2, atol=1e-6)
    # A half adds its share only for the words in its own beam.
    best = [row.prediction for row in rows]
    whole = np.mean([chances(module, best) for module in (forward, backward)], 0)
    shares = np.exp([row.logprob for row in rows]) / whole
    assert shares.min() > 0.4 and np.median(shares) > 0.99 and shares.max() < 1.01
    drawn = Counter(row.prediction for row in run.predict(sources[0], "L0", "L1", sample=1000))
    assert stats.binomtest(drawn[best[0]], 1000, whole[0]).pvalue > 0.001
