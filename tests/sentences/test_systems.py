import jax.numpy as jnp
import numpy as np
import pytest

import jaxcog
from jaxcog.reading.formats.text import read_lines
from tests.support import read

pytestmark = pytest.mark.slow

TINY = {"embedding": 32, "hidden": 32, "heads": 2, "layers": 1, "pieces": 104, "block_size": 16}
TINY |= {"epochs": 20, "learning_rate": 0.007, "dropout": 0.0, "select": "last", "beam": 2}


def train(scenes, out, preset, **settings):
    return jaxcog.train(scenes, out=out, config=preset, progress=False, **TINY | settings)


def accuracy(run, scenes, images=None):
    sources, golds = (read_lines(scenes / f"test.lc.norm.tok.{name}") for name in ("en", "de"))
    found = run.predict(sources, "en", "de", images=images)
    return np.mean([row.prediction == gold for row, gold in zip(found, golds, strict=True)])


@pytest.mark.parametrize("team", ["osu", "liumcvc", "umons", "memad"])
def test_picture_settles_the_ambiguous_word_unless_shuffled(scenes, shuffled, tmp_path, team):
    run = train(scenes, tmp_path / "run", f"wmt18-{team}", images=str(scenes / "images"))
    features = scenes / "images/test.npy"
    assert accuracy(run, scenes, features) >= 0.9
    assert accuracy(run, scenes, shuffled) == pytest.approx(0.5, abs=0.12)
    assert run.scores[-1].accuracy == pytest.approx(100 * accuracy(run, scenes, features), abs=0.01)
    picture = {"image": np.load(features)[:1]}
    best = run.predict("man sees bank .", "en", "de", extras=picture)[0]
    given = run.logprob(best.input, best.prediction, "en", "de", extras=picture)
    assert given == pytest.approx([best.logprob], abs=0.001)
    with pytest.raises(jaxcog.JaxcogError, match="needs an image"):
        run.predict("man sees bank .", "en")


def test_imagination_translates_without_a_picture_and_imagines_the_word_s(scenes, tmp_path):
    from jaxcog.engine.bank import select
    from jaxcog.models import Dropout

    run = train(scenes, tmp_path / "run", "wmt18-cuni", images=str(scenes / "images"))
    assert accuracy(run, scenes) == pytest.approx(0.5, abs=0.12)
    predictor = run.system((0,)).predictor
    weights, _, lexicon, _ = predictor.models[0]
    bound = predictor.network.bind(
        select({k: jnp.array(x[0]) for k, x in weights.items()}, np.int32([0, 0, 1, 0]))
    )
    lines = [line.split() for line in read_lines(scenes / "test.lc.norm.tok.en")]
    tokens = np.array([np.pad(t := lexicon.encode("en", own), (0, 16 - len(t))) for own in lines])
    memory = bound.model.encode_block(bound.source(tokens, 0), Dropout())
    images = np.load(scenes / "images/test.npy").mean((1, 2))
    nearest = np.argmax(bound.model.encoder.imagine(memory.summary) @ images.T, 1)
    assert np.mean([own[2] == lines[i][2] for own, i in zip(lines, nearest)]) > 0.9


def test_baseline_reads_raw_text_and_back_translates(scenes, tmp_path, cli):
    run = train(scenes, tmp_path / "run", "wmt18-baseline", directions=["de>en"])
    best = run.predict("Frau sieht Robbe.", "de")[0]
    assert best.prediction == "woman sees seal ."
    given = run.logprob(best.input, best.prediction, "de", "en")
    assert given == pytest.approx([best.logprob], abs=0.001)
    train_de, train_en, val, test = (
        read_lines(scenes / name.replace(".", ".lc.norm.tok."))
        for name in ("train.de", "train.en", "val.de", "test.de")
    )
    spare = next(pair for pair in zip(train_de, train_en) if pair[0] not in {*val, *test})
    (tmp_path / "more.de").write_text(f"{spare[0].title().replace(' .', '.')}\n\n{test[0]}\n")
    more = "--from", "de", "--to", "en", "--input", tmp_path / "more.de"
    code, _, err = cli("data", "extend", run.path, tmp_path / "more", *more)
    assert (code, "Left out 1 " in err) == (0, True)
    before, after = read(scenes), read(tmp_path / "more")
    assert {(" ".join(f.phones), f.part) for f in set(after.forms) - set(before.forms)} == {
        (text, "train") for text in spare
    }
    assert set(before.forms) <= set(after.forms)


def test_an_ensemble_of_sources_settles_what_one_source_leaves_open(scenes, tmp_path):
    for path in scenes.glob("*.tok.*"):
        # The German text stands in for the others: as a source, it names the sense.
        for name in ["en"] if path.suffix == ".en" else ["cs", "de", "fr"]:
            (tmp_path / path.name).with_suffix(f".{name}").write_bytes(path.read_bytes())
    run = train(tmp_path, tmp_path / "run", "wmt18-multisource", epochs=8)
    assert [score.accuracy > 90 for score in run.scores if score.split == "test"] == [True] * 3
    alone = run.predict(read_lines(scenes / "test.lc.norm.tok.en"), "en", "cs")
    golds = read_lines(scenes / "test.lc.norm.tok.de")
    assert np.mean([row.prediction == gold for row, gold in zip(alone, golds)]) < 0.65
