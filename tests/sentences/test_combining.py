import json
from collections import Counter

import numpy as np
import pytest
import sacrebleu

from benchmarks.scenes import SENSES
from jaxcog.reading.formats.text import read_lines
from tests.support import flags


def write(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines))
    return path


def n_best(path, lists):
    rows = [
        {"rank": rank, "prediction": text, "logprob": -rank / 10}
        for own in lists
        for rank, text in enumerate(own, 1)
    ]
    path.write_text(json.dumps(rows))
    return path


@pytest.fixture
def golds(scenes):
    return read_lines(scenes / "test.lc.norm.tok.de")


@pytest.fixture
def both_senses(scenes, tmp_path, golds):
    """Each sentence's two translations, and the options that name its source."""
    senses = {thing: own for own in SENSES.values() for thing in own}
    lists = [[gold.replace(gold.split()[2], s) for s in senses[gold.split()[2]]] for gold in golds]
    source = "--train", scenes, "--direction", "en>de", "--input", scenes / "test.lc.norm.tok.en"
    return n_best(tmp_path / "lists.json", lists), *source


def test_combining_the_task_s_systems_beats_most_of_them(shared, cli):
    files = sorted(shared.glob("wmt18/submissions/*_DE_*_C.*"))
    references = [read_lines(shared / "multi30k/test_2018_flickr.lc.norm.tok.de")]
    outputs = [cli("combine", *files)[1].splitlines(), *map(read_lines, files)]
    combined, *alone = (
        sacrebleu.corpus_bleu(own, references, tokenize="none", force=True).score for own in outputs
    )
    assert combined > np.quantile(alone, 0.75)


def test_mbr_takes_the_middle_and_a_vote_what_the_lists_share(tmp_path, cli):
    texts = ["a b c x y", "a b c d e", "z w c d e"]
    files = [write(tmp_path / f"{index}.txt", [text]) for index, text in enumerate(texts)]
    assert cli("combine", *files)[1] == "a b c d e\n"
    lists = [n_best(tmp_path / f"{w}.json", [[w, f"{w} {w}", "shared"]]) for w in "ab"]
    assert cli("combine", *lists, "--by", "vote")[1] == "shared\n"
    assert "2 sentences" in cli("combine", files[0], write(tmp_path / "two.txt", "ab"))[2]


def test_lists_keep_their_ranks_and_their_blank_lines(tmp_path, cli):
    ranked = [(1, "a tall man", -3.0), (2, "a man", -2.5)]
    rows = [
        {"line": line, "rank": rank, "prediction": text, "logprob": logprob}
        for line in (1, 3)
        for rank, text, logprob in ranked
    ]
    path = write(tmp_path / "lists.json", [json.dumps(rows)])
    assert cli("combine", path, "--by", "vote")[1] == "a tall man\n\na tall man\n"


def test_classifier_learns_to_trust_the_system_that_is_outvoted(tmp_path, cli, golds):
    right, wrong = write(tmp_path / "a", golds), write(tmp_path / "b", [f"{x} ja" for x in golds])
    dev = "--dev", wrong, "--dev", wrong, "--dev", right, "--dev-reference", right
    assert cli("combine", wrong, wrong, right)[1].splitlines() != golds
    assert cli("combine", wrong, wrong, right, "--by", "classifier", *dev)[1].splitlines() == golds


def test_most_frequent_sense_is_that_of_the_training_text(scenes, cli, both_senses):
    counts = Counter(line.split()[2] for line in read_lines(scenes / "train.lc.norm.tok.de"))
    found = cli("combine", *both_senses, "--by", "sense")[1].splitlines()
    assert {line.split()[2] for line in found} == {max(s, key=counts.get) for s in SENSES.values()}


def test_tagger_with_the_image_finds_the_sense(scenes, shuffled, cli, golds, both_senses):
    features = scenes / "images/test.npy"
    settings = flags(images=scenes / "images", hidden=16, embedding=8, epochs=12, select="last")
    for images, low, high in ((features, 0.9, 1), (shuffled, 0.38, 0.62)):
        out = cli("combine", *both_senses, "--by", "tagger", "--images", images, *settings)[1]
        assert low <= np.mean(np.array(out.splitlines()) == golds) <= high


def test_retrieval_finds_a_caption_of_the_same_thing(scenes, cli, golds):
    images = scenes / "images"
    out = cli("retrieve", images / "test.npy", "--train", scenes, "--images", images, "--to", "de")[
        1
    ]
    assert [line.split()[2] for line in out.splitlines()] == [gold.split()[2] for gold in golds]
