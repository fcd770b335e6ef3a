import contextlib
import json
import re

import openpyxl
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import jaxcog
from jaxcog import JaxcogError, JaxcogWarning
from jaxcog.data.phones import read_input
from jaxcog.reading.cells import Style, forms_in
from jaxcog.reading.judgements import ids_in, is_loan, start_again
from tests.support import INPUTS, pairs, read, words

pytestmark = pytest.mark.filterwarnings("ignore::jaxcog.JaxcogWarning")
FIELD = INPUTS / "field"


def write(path, text):
    """`|` ends a line and `¦` a cell."""
    path.write_text(text.replace("|", "\n").replace("¦", "\t"), encoding="utf-8", newline="")
    return path


@pytest.mark.parametrize(
    ("cell", "forms"),
    [
        ("talu (old (very), rare), talo [sic]", "talu|talo"),
        ("(arch.) talu", "talu"),
        ("(h)mi(k)a(n)", "hmikan"),
        ("ta(l/r)u", "talu"),
        ("ta(ː)lu", "taːlu"),
        ("talu(pl.)", "talu"),
        ("talu(?)", "talu"),
        ("talu (old", "talu"),
        ("talu ‘a hill, a mound’", "talu"),
        ("‘aka", "‘aka"),
        ("talu < *talo", "talu"),
        ("(talu, talo)", "talu|talo"),
        ("talu, (talo)", "talu|talo"),
        ("talu; (said of dogs)", "talu"),
        ("[talu] (rare)", "talu"),
        ("/talu/, /talo/", "talu|talo"),
        ("talu /ˈtaːlu/", "talu"),
        ("a casa/la casa", "a casa|la casa"),
        ("talu\n?\n†talo ??", "talu|talo"),
        ("?*talu-", "talu"),
        ("t{l", "t{l"),
        ("‘a’a", "‘a’a"),
        ("mano\n(old)", "mano"),
        ("talu 'hill'", "talu"),
        *((gap, "") for gap in ("--- (no word)", "? (asked)", "(no data)", "{spelt}")),
        *((gap, "") for gap in ("---", "??", "- ?", "(?)", "NA", "…", "20", "?, ?")),
    ],
)
def test_unsegmented_cell_gives_its_forms(cell, forms):
    assert "|".join(forms_in(cell, Style(votes=-1))[0]) == forms


@pytest.mark.parametrize(
    ("cell", "forms"),
    [
        ("t a l u (old, rare)", "t a l u"),
        ("t a l u (f)", "t a l u"),
        ("(h) m i (tʃ) a", "h m i tʃ a"),
        ("m i k ( a )", "m i k a"),
        ("[t a l u]", "t a l u"),
        ("? t a l u ?", "t a l u"),
        ("+ t a + + l u _", "t a + l u"),
        ("t a+l u", "t a + l u"),
        ("s ó/o l h/-", "s ó/o l h/-"),
        ("t a / t o", "t a|t o"),
        ("t a ,/+ l u", "t a ,/+ l u"),
        ("t a l u [ t a l o ]", "t a l u"),
    ],
)
def test_segmented_cell_gives_its_forms(cell, forms):
    assert "|".join(forms_in(cell, Style(votes=1))[0]) == forms


@given(st.text("ab ()[]{}<>/~,;?*+_-.\n‘’", max_size=14), st.sampled_from([-1, 1]))
def test_no_cell_leaves_a_round_bracket_or_a_divider_in_a_form(cell, votes):
    assume(not re.search(" [,;]/", cell))  # a grapheme, in LingPy's notation
    for form in forms_in(cell, Style(votes))[0]:
        assert form
        assert not set(form) & set("()[],;\n")


def test_a_language_decides_as_a_whole_whether_a_mark_is_a_letter(tmp_path):
    table = write(tmp_path / "a.tsv", "A¦B¦C|?ala¦?ala¦ALA|ma?a¦maʔa¦NA|ta?u¦NA¦TAU")
    assert words(read(table)) == {
        "A": ["? a l a", "m a ? a", "t a ? u"],
        "B": ["a l a", "m a ʔ a"],
        "C": ["A L A", "N A", "T A U"],
    }


@pytest.mark.parametrize(
    ("cell", "ids"),
    [
        ("1?", ["1"]),
        ("1, 7?", ["1", "7"]),
        ("A;B", ["A", "B"]),
        ("hand-1, hand-7", ["hand-1", "hand-7"]),
        ("3,0", ["3"]),
        ("(3)", ["-3"]),
        ("hand, arm-3", ["hand, arm-3"]),
        *((cell, [""]) for cell in ("0", "NA", "?", "#N/A", "#REF!")),
    ],
)
def test_cell_gives_its_cognate_ids(cell, ids):
    assert ids_in(cell) == ids


def test_anything_but_a_no_marks_a_loan():
    assert all(map(is_loan, ["TRUE", "1", "yes", "L", "L?", "WAHR", "Spanish", "yes, not native"]))
    assert not any(map(is_loan, ["", "False", "0", "no", "-", "FALSCH", "5. no evidence"]))


def test_a_suffix_in_every_concept_does_not_make_ids_start_again():
    concepts = list(map(str, range(20)))
    assert not start_again([(c, name) for c in concepts for name in (f"root{c}", "suffix") * 2])
    assert not start_again([(f"{c} in {language}", c) for c in concepts for language in "abc"])
    assert start_again([(c, str(int(c) % 4 + name)) for c in concepts for name in (1, 1, 2)])


def test_ids_are_decided_on_all_languages_and_can_be_overruled():
    path = FIELD / "ids-per-concept.tsv"
    assert {form.set for form in read(path, languages="aa").forms} < {
        form.set for form in read(path).forms
    }
    assert len(pairs(read(path, ids="global"), "aa", "bb")) == 8 * 7 + 2 * 2


@pytest.mark.parametrize("cell", ["? a l a", "?ala", "*?ala"])
def test_a_question_mark_that_could_be_a_glottal_stop_is_asked_about(tmp_path, cell):
    table = write(tmp_path / "a.tsv", f"A¦B|{cell}¦tala|{cell.replace('?', 'm')}¦?mala")
    with pytest.raises(JaxcogError, match=r"line 2: \? could be a glottal stop"):
        read(table)
    assert words(read(table, question_mark="doubt"))["A"][0] == "a l a"
    assert words(read(table, question_mark="letter"))["A"][0] == "? a l a"


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["dalu|dalo", "kemi| nosa", "*ta & *to", "ka⪤ga"], "dalu dalo kemi nosa ta to ka ga"),
        (["noha~noho", "talu ~kemi", "talu~talu"], "noha noho talu kemi talu~talu"),
        (["|xam", "ka|ui", "ba~", "bo~Zur"], "|xam ka|ui ba~ bo~Zur"),
        (["tal³³/1", "kem / 2", "nos, 3"], "tal³³ kem nos"),
        (["raku(noun)", "mi(plural)", "mata(mata)", "ta(ka)"], "raku mi matamata taka"),
        (["la.z‿ɔt", "kɛmt‿"], "lazɔt kɛmt"),
    ],
)
def test_a_sign_divides_only_whole_words(cells, expected):
    corpus = jaxcog.read_corpus(
        [{"Gloss": f"g{i}", "A": c, "B": "talu"} for i, c in enumerate(cells)]
    )
    assert " ".join(map("".join, corpus.words("A"))) == expected


def test_a_lowered_digit_is_a_laryngeal_or_a_tone_for_a_whole_language():
    corpus = jaxcog.read_corpus([{"A": "teh₂lu", "B": "tah₂"}, {"A": "h₁em", "B": "kem₁"}])
    assert words(corpus) == {"A": ["t e h₂ l u", "h₁ e m"], "B": ["t a h ₂", "k e m ₁"]}
    assert read_input("h₂em", "unsegmented", corpus.inventory("A")) == ("h₂", "e", "m")


def test_slices_count_the_segments_as_written_and_strays_are_named(tmp_path):
    write(tmp_path / "forms.csv", "ID,Language_ID,Segments|a,A,+ t a l u|b,B,d a l")
    write(tmp_path / "cognates.csv", "Form_ID,Cognateset_ID,Segment_Slice|a,1,2:4|b,1,1:3|c,1,")
    with pytest.warns(JaxcogWarning, match="line 4: 1 judgements"):
        assert pairs(read(tmp_path), "A", "B") == [("t a l", "d a l")]


def test_starling_s_number_tells_its_concepts_apart(tmp_path):
    text = "Number¦Word¦A¦A #¦B¦B #|1¦bark¦pa¦1¦pe¦1|1¦¦¦¦po¦1|2¦bark¦ta¦1¦te¦1"
    assert len(pairs(read(write(tmp_path / "a.tsv", text)), "A", "B")) == 3


def test_slices_can_be_overruled():
    assert pairs(read(FIELD / "plus-separator", slices="segments"), "aa", "bb") == [("t", "d")]
    with pytest.warns(JaxcogWarning, match="do not fit"):
        assert not pairs(read(FIELD / "morpheme-index-0", first_slice=1), "aa", "bb")


def test_loans_stay_alone_in_tables_and_under_detection(tmp_path):
    assert len(pairs(read(FIELD / "loan-column.tsv", cognates="detect"), "aa", "bb")) == 1
    text = "A¦B¦C¦C loan¦Loan|pata¦pate¦pato¦¦b (from es)|mika¦mike¦miko¦yes¦|sona¦sone¦sono¦¦true"
    corpus = read(write(tmp_path / "a.tsv", text))
    assert pairs(corpus, "A", "B") == [("m i k a", "m i k e")]
    assert pairs(corpus, "A", "C") == [("p a t a", "p a t o")]


@pytest.mark.parametrize(
    "text",
    [
        '"A" "B"|"1" "p a" "p e"|"2" "t a" NA',
        '"A"¦"B"|"1"¦"p a"¦"p e"|"2"¦"t a"¦NA',
        "A¦B|p\ra¦p e\r\r|t a¦|",
        "A¦B¦B (notes)¦French (gloss)|p a¦p e¦asked twice¦feu|t a¦¦¦eau",
        "A¦B|fire¦p a¦p e|water¦t a¦NA",
        "A¦B¦English (gloss)¦A loan?¦Loan (B)¦COGNATES|pa¦pe¦pa¦no¦no¦A|ta¦¦ta¦no¦¦B",
        "Simple¦Full¦A¦B|门¦門¦pa¦pe|马¦馬¦ta¦",
        "Word¦A¦B|fire¦p a¦p e|water¦t a¦",
    ],
)
def test_table_from_r_or_with_asides_reads_like_the_clean_one(tmp_path, text):
    assert words(read(write(tmp_path / "a.txt", text))) == {"A": ["p a", "t a"], "B": ["p e"]}


def test_options_name_the_sheet_and_the_columns(cli, tmp_path):
    book = openpyxl.Workbook()
    for row in [["A", "B"], *[["p a", "p e"]] * 9]:
        book.active.append(row)
    page = book.create_sheet("Wörter")
    for row in (["Sprache", "Wort", "Nr", "Wer"], ["x", "pa (alt)", 1, "A"], ["y", "pe", 1, "B"]):
        page.append(row)
    book.save(path := tmp_path / "a.xlsx")
    assert "--sheet" in cli("data", "inspect", path)[2]
    roles = ["--column", "sprache=doculect", "--column", "Wort=form", "--column", "3=cognates"]
    command = "data", "inspect", path, "--sheet", "WÖRTER", *roles
    found = json.loads(cli(*command, "--json")[1])
    assert (found["pairs"]["x>y"], found["sheets"]) == (1, {"a.xlsx": "Wörter"})
    assert found["columns"]["a.xlsx"] == {
        "Sprache": "doculect",
        "Wort": "form",
        "Nr": "cognates",
        "Wer": "ignore",
    }
    assert found["changes"] == {"notes dropped": {"count": 1, "lines": ["a.xlsx:2"]}}
    assert "1 notes dropped, first at a.xlsx:2" in cli(*command)[1]
    for options, cause in (("--sheet=x", "Wörter"), ("--sheet=Sheet --column=C=gloss", "A, B")):
        code, _, err = cli("data", "inspect", path, *options.split())
        assert (code, cause in err) == (2, True)


def test_a_merged_row_number_joins_its_rows(tmp_path):
    book = openpyxl.Workbook()
    for row in (["A", "No.", "B"], ["p a", 1, "p e"], [None, None, "p o"], ["t a", 2, "t e"]):
        book.active.append(row)
    book.active.merge_cells("B2:B3")
    book.save(tmp_path / "a.xlsx")
    assert len(pairs(read(tmp_path / "a.xlsx"), "A", "B")) == 3


@pytest.mark.parametrize("piece", ["(", "( ", "a (b) ", "/a", " +", "{", ".", "1,", "? "])
def test_a_long_odd_cell_ends_in_forms_or_in_an_error(tmp_path, piece):
    cell = piece * (30_000 // len(piece))
    with contextlib.suppress(JaxcogError):
        assert read(write(tmp_path / "a.tsv", f"A¦B|p a¦p e|t a¦a{cell}a")).forms
