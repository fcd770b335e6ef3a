import gzip
import shutil

import numpy as np
import pytest

import jaxcog
from jaxcog.config import PRESETS, load_config
from jaxcog.data.corpus import Direction
from jaxcog.data.splits import Splitter
from jaxcog.data.vocabulary import Subwords
from jaxcog.sentences.images import read_features
from tests.support import read


def test_multi30k_has_its_fixed_splits(shared):
    for test_set, size in (("", 1071), ("test_2016_flickr", 1000)):
        corpus = read(shared / "multi30k", directions="en>cs", test_set=test_set)
        parts = Splitter(corpus, jaxcog.Config())(0).parts[Direction("en", "cs")]
        assert corpus.languages == ("cs", "en")
        assert np.bincount(parts).tolist() == [29000, 1014, size]


def test_raw_and_zipped_files_read_as_tokenised_ones(scenes, tmp_path):
    for path in scenes.glob("*.tok.*"):
        raw = path.read_text().title().replace(" .\n", ".\r\n")
        name = path.name.replace(".lc.norm.tok", "")
        (tmp_path / f"{name}.gz").write_bytes(gzip.compress(raw.encode("utf-8-sig")))
    assert read(tmp_path) == read(scenes)


def test_pieces_spell_their_sentences(scenes):
    sentences = [*read(scenes).words("de"), ("l&apos;", "kränze", "/")]
    vocabulary = Subwords.learn(sentences, 40)
    assert len(vocabulary) == 40
    for words in sentences[-20:]:
        pieces = tuple(vocabulary.spell(np.array(vocabulary.encode(words))))
        assert list(vocabulary.join([pieces])) == [words]


def test_a_map_reads_alike_with_channels_first_or_last_and_stays_on_disk(scenes, tmp_path):
    np.save(tmp_path / "first.npy", np.load(scenes / "images/val.npy").transpose(0, 3, 1, 2))
    found = read_features(tmp_path / "first.npy")
    assert isinstance(found, np.memmap)
    np.testing.assert_array_equal(found, read_features(scenes / "images/val.npy"))


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("images/val.npy", np.zeros((31, 12)), "31 images, but its text has 32 lines"),
        ("images/val.npy", np.zeros((32, 5)), "differ in shape"),
        ("images/val.npy", np.array([{}] * 32), "not a readable .npy"),
        ("images/val-other.npy", np.zeros((32, 12)), "one file of features for val"),
        ("val.lc.norm.tok.de", "ein satz .\n", "has 32 lines, but val.lc.norm.tok.de has 1"),
    ],
)
def test_faulty_data_is_refused_before_anything_is_written(
    scenes, tmp_path, file, content, message
):
    data = shutil.copytree(scenes, tmp_path / "data")
    (data / file).write_text(content) if isinstance(content, str) else np.save(data / file, content)
    with pytest.raises(jaxcog.JaxcogError, match=message):
        jaxcog.train(data, out=tmp_path / "run", config="wmt18-umons", images=str(data / "images"))
    assert not (tmp_path / "run").exists()


def test_a_preset_builds_on_another(tmp_path):
    (tmp_path / "mine.toml").write_text('preset = "wmt18-osu"\nhidden = 8')
    config = load_config(tmp_path / "mine.toml")
    assert (config.hidden, config.architecture, config.tied) == (8, "cgru-init", True)
    assert all(load_config(path.stem) for path in PRESETS.glob("*.toml"))
