import contextlib
import warnings

import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from jaxcog import Config, JaxcogError, JaxcogWarning
from jaxcog.data.corpus import Direction
from jaxcog.data.splits import Splitter
from tests.support import INPUTS, pairs, read, words

CLEAN = "ID,Gloss,es,it\n1,night,n o tʃ e,n ɔ tː e\n2,eight,o tʃ o,ɔ tː o\n3,milk,l e tʃ e,\n"
WORDS = {"es": ["n o tʃ e", "o tʃ o", "l e tʃ e"], "it": ["n ɔ tː e", "ɔ tː o"]}


@pytest.fixture
def saved(tmp_path):
    def save(text, name="words.csv", **settings):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return read(tmp_path / name, **settings)

    return save


def test_inputs_give_their_right_results():
    assert {"tʰ", "kʷ", "ⁿd", "lˠ", "⁵⁵"} <= set(read(INPUTS / "modifiers.tsv").inventory("A"))
    assert read(INPUTS / "composed-and-decomposed.tsv").inventory("A") == ["b", "t", "ẽ"]
    assert pairs(read(INPUTS / "quote-as-letter.tsv"), "A", "B") == [
        ('" a t a', "a t a"),
        ("m i", "m e"),
        ('p a "', "p a"),
    ]
    nulls = read(INPUTS / "words-like-nulls.csv")
    assert words(nulls) == {"NA": ["n a n", "n a"], "1": ["n u l l", "n o n e", "n i l"]}
    assert len(pairs(nulls, "NA", "1")) == 2
    assert words(read(INPUTS / "spreadsheet.csv")) == {
        "Spanish": ["n o t͡ʃ e", "o t͡ʃ o", "l e t͡ʃ e"],
        "Italian": ["n ɔ tː e", "ɔ tː o"],
    }


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace(" ", "\u00a0"),
        CLEAN.replace("\n", ",,\n,,,\n\n"),
        "Word list, spring trip\nCollected:,2024\n\n" + CLEAN,
        "# a comment\n" + CLEAN + CLEAN.split("\n")[0] + "\nTotal\n",
        "".join(
            "\t".join(f'"{cell}"' for cell in line.split(",")) + "\n" for line in CLEAN.splitlines()
        ),
        CLEAN.replace("ID,Gloss", ",MEANING"),
        CLEAN.replace("ID,", "#,"),
        CLEAN.replace("ID,", "key,")
        .replace("\n1", "\nnight-1")
        .replace("\n2", "\neight-7")
        .replace("\n3", "\nmilk-2"),
        CLEAN.replace("it\n", "it,Field notes\n").replace("tː o\n", 'tː o,"asked twice,\nsure"\n'),
        *(CLEAN.replace("e,\n", f"e,{missing}\n") for missing in [*"-Ø?", "n/a"]),
        CLEAN.replace(",", "\t").replace("night", '"night,\nevening"'),
        "About,,Romance,\n" + CLEAN,
    ],
)
def test_file_as_people_save_it_reads_like_the_clean_one(saved, text):
    corpus = saved(text)
    assert (words(corpus), len(pairs(corpus, "es", "it"))) == (WORDS, 2)


def test_workbook_with_a_cover_sheet_and_a_title(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["About this file"])
    page = book.create_sheet()
    for row in [["Spring trip"], [], *(line.split(",") for line in CLEAN.splitlines())]:
        page.append([None, *(int(cell) if cell.isdigit() else cell for cell in row)])
    book.save(tmp_path / "words.xlsx")
    corpus = read(tmp_path / "words.xlsx")
    assert (words(corpus), corpus.forms[0].set) == (WORDS, "1")


def test_languages_settles_what_a_column_is(saved):
    assert saved("id,ms\nm a t a,m a t ə\n").languages == ("id", "ms")
    text = CLEAN.replace("Gloss", "English")
    with pytest.warns(JaxcogWarning, match="for a gloss"):
        assert saved(text).languages == ("es", "it")
    assert words(saved(text, languages="English,it"))["English"][0] == "n i g h t"


@pytest.mark.parametrize(
    "cell", ["m ɛ̃ / m a n", "m ɛ̃, m a n", "m ɛ̃;m a n", "m ɛ̃ ~ m a n", "mɛ̃/man"]
)
def test_input_with_several_answers_is_scored_once(saved, cell):
    corpus = saved(
        f"A\tB\tsplit\nm a n o\t{cell}\tTest\ns o l\ts ɔ l\ttrain\n".replace(
            "s ɔ l", "s ɔ l" if " " in cell else "sɔl"
        )
    )
    (golds,) = Splitter(corpus, Config())(0).inputs(Direction("A", "B"), "test").values()
    assert [corpus.forms[gold].phones for gold in golds] == [("m", "ɛ̃"), ("m", "a", "n")]


def test_two_columns_need_no_header(saved):
    text = "n o tʃ e\tn ɔ tː e\no tʃ o\tɔ tː o\nl e tʃ e\t\n"
    assert (
        words(saved(text, "es-it.tsv")) == words(saved(text, "a.txt", languages="es,it")) == WORDS
    )
    assert saved(text, "a.tsv").languages == ("source", "target")
    assert len(pairs(saved("noche\tnotte\nocho\totto\n", "es_it.tsv"), "es", "it")) == 2


def test_own_split_is_kept_and_gains_a_dev_part(tmp_path):
    for name, numbers in (("train", range(100)), ("test", range(100, 110))):
        (tmp_path / f"{name}.tsv").write_text(
            "A\tB\n" + "".join(f"a {chr(0x4E00 + n)}\te {chr(0x4E00 + n)}\n" for n in numbers)
        )
    corpus = read(tmp_path)
    split = Splitter(corpus, Config())(3)
    assert {corpus.forms[s].phones[1] for s, _ in split.pairs(Direction("A", "B"), "test")} == {
        chr(0x4E00 + n) for n in range(100, 110)
    }
    assert len(split.pairs(Direction("A", "B"), "dev")) in (7, 8)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("o tʃ o", "o tʃ o,o tʃ u"), "line 3: 5 cells, but the header has 4"),
        (CLEAN.replace("o tʃ o", '"o tʃ o'), "line 3"),
        (CLEAN.encode("utf-16"), "not UTF-8.*CSV UTF-8"),
        (CLEAN.encode("utf-16-le"), "not UTF-8"),
        ("es,it\nniño,nino\n".encode("latin-1"), "line 2: this file is not UTF-8"),
        (CLEAN.replace("es,it", "es,es"), "two columns are called 'es'"),
        (CLEAN.partition("\n")[2], "line 1: this row holds forms"),
        (CLEAN.replace("o tʃ o", "a " * 257), "line 3.*256 phones"),
        ("A,B\na," + "a" * 300, "line 2.*256 phones"),
        (",".join(f"L{i}" for i in range(201)) + "\n" + "a," * 201, "line 1.*200 languages"),
        ("A,B,split\na,b,holdout\n", "line 2.*train, dev or test"),
        (CLEAN.replace("o tʃ o", "#NAME?"), "line 3.*spreadsheet"),
        ("", "found no table"),
        ("A,B\n", "found no forms"),
    ],
    ids=lambda value: str(value)[:25],
)
def test_bad_file_names_its_line_and_cause(saved, text, message):
    with pytest.raises(JaxcogError, match=message):
        saved(text)


@settings(max_examples=400, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from(sorted(INPUTS.glob("*.?sv"))),
    st.lists(
        st.tuples(
            st.integers(0, 300),
            st.integers(0, 12),
            st.binary(max_size=2) | st.text('\t\n,;"#</+ˈ.0?', max_size=3).map(str.encode),
        ),
        max_size=4,
    ),
    st.sampled_from([".tsv", ".csv", ".xlsx", ".json"]),
)
def test_damaged_file_only_raises_jaxcog_s_own_error(saved, path, edits, suffix):
    content = bytearray(path.read_bytes())
    for start, length, new in edits:
        content[start % (len(content) + 1) : start % (len(content) + 1) + length] = new
    with contextlib.suppress(JaxcogError), warnings.catch_warnings(action="ignore"):
        corpus = saved(bytes(content), "damaged" + suffix)
        assert all(form.phones for form in corpus.forms)
