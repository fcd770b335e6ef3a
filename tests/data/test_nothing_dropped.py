"""No column and no row of a sheet goes because of how its name or its first cell begins."""

import pandas
import pytest

import jaxcog
from jaxcog import JaxcogError, JaxcogWarning
from tests.data.test_round_trip import save
from tests.support import read, words

GLOSSES = ["hand", "water", "foot", "house", "fish", "night", "milk", "stone"]
MALAY = ["tangan", "air", "kaki", "rumah", "ikan", "malam", "susu", "batu"]
TAGALOG = ["kamay", "tubig", "paa", "bahay", "isda", "gabi", "gatas", "bato"]
JAVANESE = ["tangan", "banyu", "sikil", "omah", "iwak", "malem", "susu", "watu"]
GERMAN = ["hant", "vasɐ", "fuːs", "haʊs", "fɪʃ", "naxt", "mɪlç", "ʃtaɪn"]
DUTCH = ["ɦɑnt", "ʋaːtər", "vut", "ɦœys", "vɪs", "nɑxt", "mɛlk", "steːn"]


@pytest.mark.parametrize("place", [0, 2])
@pytest.mark.parametrize("name", ["id", "Malay speaker 2", "Speaker A", "Reference dialect"])
def test_a_column_of_cognates_is_a_language_whatever_its_name(name, place):
    columns = [("jv", JAVANESE), ("tl", TAGALOG)]
    columns.insert(place, (name, MALAY))
    assert jaxcog.read_corpus(dict(columns)).languages == tuple(dict(columns))


@pytest.mark.parametrize(
    "column",
    [
        {"ID": GLOSSES},
        {"Source": [f"A {initial}" for initial in "BCDEFGHI"]},
        {"Speaker": ["Sione", "Mele"] * 4},
        {"Source": [f"Pukui {n}" for n in range(8)]},
    ],
)
def test_a_column_that_is_about_the_rows_is_no_language(column):
    assert jaxcog.read_corpus(column | {"ms": MALAY, "jv": JAVANESE}).languages == ("ms", "jv")


def test_where_its_cells_cannot_tell_the_user_is_asked_for_a_column_s_role():
    table = {"tl": TAGALOG, "xx": GLOSSES[::-1], "Speaker A": MALAY[::-1]}
    with pytest.raises(JaxcogError, match="--column 3=language or --column 3=ignore"):
        jaxcog.read_corpus(table)
    assert len(jaxcog.read_corpus(table, columns=["3=language"]).languages) == 3


def test_english_is_a_language_beside_its_cognates_and_else_the_gloss():
    table = {"English": GLOSSES, "German": GERMAN, "Dutch": DUTCH}
    assert jaxcog.read_corpus(table).languages == tuple(table)
    with pytest.warns(JaxcogWarning, match="for a gloss"):
        corpus = jaxcog.read_corpus({"English": GLOSSES, "ms": MALAY, "jv": JAVANESE})
    assert corpus.languages == ("ms", "jv")


@pytest.mark.parametrize("suffix", [".tsv", ".csv", ".xlsx"])
@pytest.mark.parametrize("gloss", ["# of legs", "@home: hearth", "#1"])
@pytest.mark.parametrize("is_wordlist", [False, True])
def test_a_full_row_is_a_row_however_it_begins(tmp_path, suffix, gloss, is_wordlist):
    lines = [["Gloss", "aa", "bb"], [gloss, "talu", "dalu"], ["eye", "nosa", "noha"]]
    if is_wordlist:
        pairs = [(n, row, i) for n, row in enumerate(lines[1:], 1) for i in (1, 2)]
        lines = [
            ["CONCEPT", "DOCULECT", "IPA", "COGID"],
            *([row[0], lines[0][i], row[i], n] for n, row, i in pairs),
        ]
    save(tmp_path / f"a{suffix}", [["# a comment"], *lines, ["# another"]])
    corpus = read(tmp_path / f"a{suffix}")
    assert words(corpus)["aa"] == ["t a l u", "n o s a"] and corpus.forms[0].gloss == gloss


def test_a_comment_with_a_comma_is_still_a_comment(tmp_path):
    text = "# by Mele, 2024\naa,bb,cc\ntalu,dalu,tal\n# checked, twice\nnosa,noha,nos\n"
    (tmp_path / "a.csv").write_text(text)
    assert words(read(tmp_path / "a.csv"))["bb"] == ["d a l u", "n o h a"]


@pytest.mark.parametrize("name", ["a.txt", "a.csv"])
def test_a_comment_is_no_header_and_a_header_no_comment(tmp_path, name):
    for top in ("# my list, from Pollex\nGloss,aa", "# version,2\nGloss,aa", "# Gloss,aa"):
        (tmp_path / name).write_text(f"{top}\n# of legs,talu\n# by Ann, 2020\neye,nosa\near,tali\n")
        assert words(read(tmp_path / name)) == {"aa": ["t a l u", "n o s a", "t a l i"]}


@pytest.mark.parametrize("name", ["Notes", "Source", "ID"])
def test_a_column_of_etyma_or_a_copy_never_becomes_a_language_unasked(name):
    table = {"ms": MALAY, "jv": JAVANESE}
    assert jaxcog.read_corpus(table | {name: [f"< *{w}" for w in MALAY]}).languages == ("ms", "jv")
    with pytest.raises(JaxcogError, match="may or may not be a language"):
        jaxcog.read_corpus(table | {name: MALAY})


def test_a_corpus_s_tags_read_back_the_same(tmp_path):
    (tmp_path / "a.tsv").write_text("comer\tcomido\tV.PTCP;PST\ncomer\tcomió\tV;PST;3\n")
    corpus = read(tmp_path / "a.tsv")
    assert words(read(pandas.DataFrame(corpus.forms))) == words(corpus)


@pytest.mark.parametrize("parts", [[""] * 8, ["train"] * 6 + ["dev", "test"]])
def test_a_corpus_s_forms_read_back_the_same(parts):
    split = {"split": parts} if parts[0] else {}
    corpus = jaxcog.read_corpus({"Gloss": GLOSSES, "de": GERMAN, "nl": DUTCH} | split)
    assert jaxcog.read_corpus(pandas.DataFrame(corpus.forms)).forms == corpus.forms
