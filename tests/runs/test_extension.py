from jaxcog.data.corpus import Direction
from jaxcog.data.splits import Splitter
from tests.support import read


def test_back_translation_adds_training_pairs_and_keeps_the_test_words(smt, cli, tmp_path):
    assert cli("data", "extend", smt.path, tmp_path / "more", "--from", "L0", "--to", "L1")[0] == 0
    before, after = smt.split_of(0), Splitter(read(tmp_path / "more"), smt.config)(1)

    def words(split, part):
        forms = split.corpus.forms
        pairs = split.pairs(Direction("L1", "L0"), part)
        return {(" ".join(forms[s].phones), " ".join(forms[t].phones)) for s, t in pairs}

    assert words(after, "test") == words(before, "test")
    added = words(after, "train") - words(before, "train")
    assert len(added) > 10
    found = smt.predict([real for _, real in added], "L0", "L1")
    assert {(row.prediction, row.input) for row in found} == added


def test_held_out_words_are_not_back_translated(smt, cli, tmp_path):
    split, path = smt.split_of(0), tmp_path / "words.txt"
    (held, _), *_ = split.pairs(Direction("L0", "L1"), "test")
    word = split.corpus.forms[held].phones
    path.write_text(f"{' '.join(word)}\n{' '.join(word * 2)}\n")
    options = "--from", "L0", "--to", "L1", "--input", path
    err = cli("data", "extend", smt.path, tmp_path / "more", *options)[2]
    assert "Left out 1 words" in err and "with 1 more pairs" in err
