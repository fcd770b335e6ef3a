import datetime
import re
import shutil
import subprocess
import zipfile

import openpyxl
import pytest
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.chart import BarChart, Reference
from openpyxl.comments import Comment
from openpyxl.styles import Font, PatternFill

import jaxcog
from jaxcog.filling.column_format import ColumnFormat
from tests.support import rows

pytestmark = pytest.mark.filterwarnings("ignore:.*(dev words|hold predictions)")


def rewritten(path, part, change):
    with zipfile.ZipFile(path) as old:
        parts = {name: old.read(name) for name in old.namelist()}
    with zipfile.ZipFile(path, "w") as new:
        for name, content in (parts | {part: change(parts.get(part, b""))}).items():
            new.writestr(name, content)


def cells_of(path):
    parts = "value", "font", "fill", "border", "number_format", "alignment", "comment"
    return {
        (page.title, cell.coordinate): [repr(getattr(cell, part)) for part in parts]
        for page in openpyxl.load_workbook(path, rich_text=True)
        for row in page.iter_rows()
        for cell in row
    }


@pytest.fixture
def words(smt):
    forms = {(f.set, f.language): " ".join(f.phones) for f in smt.corpus.forms}
    sets = [s for s, _ in forms if all((s, n) in forms for n in ("L0", "L1", "L2"))]
    return [[forms[s, n] for n in ("L0", "L1", "L2")] for s in list(dict.fromkeys(sets))[:6]]


@pytest.fixture
def book(tmp_path, words):
    """The table starts at B3, L2 is starred, and E4 and D5 are asked for."""
    book = openpyxl.Workbook()
    book.active.title = "About"
    book.active["A1"] = CellRichText("from ", TextBlock(InlineFont(i=True), "my notes"))
    book.active["A2"] = datetime.datetime(2020, 1, 2)
    page = book.create_sheet("Sets")
    page["B1"] = "My list"
    page.merge_cells("B1:E1")
    page.append([])
    page.append([None, "Gloss", "L0", "L1", "L2"])
    for number, (a, b, c) in enumerate(words):
        page.append([None, f"thing {number}", a, b, f"*{c}"])
    page["E4"], page["D5"], page["B6"] = "?", "?", '="thing"&" & co"'
    page["E4"].font, page["C4"].fill = Font(name="Charis", i=True), PatternFill("solid", "FF00FF00")
    page["D5"].comment, page["C5"].comment = Comment("Ask again", "Me"), Comment("Sure", "Me")
    page.column_dimensions["C"].width, page.freeze_panes = 33, "C4"
    book.save(path := tmp_path / "sets.xlsx")
    result = rb'<c r="B6" t="str">\1<v>thing &amp; co</v>'
    stored = lambda xml: re.sub(rb'<c r="B6">(<f>.*?</f>)<v ?(/>|></v>)', result, xml)  # noqa: E731
    rewritten(path, "xl/worksheets/sheet2.xml", stored)
    return path


def test_only_the_question_marks_change(smt, book, words, tmp_path):
    filled = jaxcog.fill(book, run=smt, out=(out := tmp_path / "filled.xlsx"))
    before, after = cells_of(book), cells_of(out)
    assert before.keys() == after.keys()
    assert {key[1] for key in before if before[key] != after[key]} == {"E4", "D5"}
    assert [row.cell for row in filled] == ["E4", "D5"]
    page = openpyxl.load_workbook(out, data_only=True)["Sets"]
    assert (page["E4"].value, page["D5"].value) == (f"*{words[0][2]}", words[1][1])
    assert (page["E4"].font.name, page["E4"].fill.fill_type) == ("Charis", "solid")
    assert re.search(r"Confidence: \d+%\nAlternatives: (\*\w|none)", page["E4"].comment.text)
    assert page["D5"].comment.text.startswith("Ask again\n")
    assert page["B6"].value == "thing & co"
    assert (page.column_dimensions["C"].width, page.freeze_panes) == (33, "C4")
    assert str(page.merged_cells) == "B1:E1"


def test_a_prediction_is_no_attested_form_until_it_is_confirmed(smt, book, tmp_path):
    jaxcog.fill(book, run=smt, out=(out := tmp_path / "filled.xlsx"))
    with pytest.warns(jaxcog.JaxcogWarning, match="2 cells hold predictions"):
        assert jaxcog.read_corpus(out).forms == jaxcog.read_corpus(book).forms
    jaxcog.fill(out, run=smt, out=tmp_path / "again.xlsx")
    assert cells_of(tmp_path / "again.xlsx") == cells_of(out)
    edited = openpyxl.load_workbook(out)
    edited["Sets"]["E4"].comment, edited["Sets"]["D5"] = None, "p a p a"
    edited.save(out)
    assert len(jaxcog.read_corpus(out).forms) == len(jaxcog.read_corpus(book).forms) + 2


def test_a_workbook_made_from_text_marks_its_predictions_too(smt, words, tmp_path):
    table = [{"Gloss": "=x", "L0": a, "L1": b} for a, b, _ in words]
    table[1]["L1"] = "?"
    jaxcog.fill(table, run=smt, out=(out := tmp_path / "filled.xlsx"))
    page = openpyxl.load_workbook(out).active
    assert (page["C3"].value, page["A3"].data_type) == (words[1][1], "s")
    assert len(jaxcog.read_corpus(out).words("L1")) == len(words) - 1


def parts_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


SPARKLINES = b'<extLst><ext uri="{05C60535-1F16-4fd2-B633-F4F36F0B64E0}"/></extLst>'
TEXT_BOX = (
    b'<absoluteAnchor><pos x="0" y="0"/><ext cx="900000" cy="900000"/><sp><nvSpPr><cNvPr id="9" '
    b'name="Box"/><cNvSpPr txBox="1"/></nvSpPr><spPr/></sp><clientData/></absoluteAnchor></wsDr>'
)


@pytest.fixture(params=["with comments", "without comments"])
def decorated(book, request):
    """The book with a chart, a text box, sparklines and a picture in a cell."""
    charted, chart = openpyxl.load_workbook(book), BarChart()
    chart.add_data(Reference(charted["About"], 1, 2))
    charted["Sets"].add_chart(chart)
    if request.param == "without comments":
        charted["Sets"]["D5"].comment = charted["Sets"]["C5"].comment = None
    charted.save(book)
    rewritten(book, "xl/drawings/drawing1.xml", lambda xml: xml.replace(b"</wsDr>", TEXT_BOX))
    rewritten(book, "xl/richData/rdrichvalue.xml", lambda _: b"<rvData/>")
    end = b"</worksheet>"
    rewritten(book, "xl/worksheets/sheet2.xml", lambda xml: xml.replace(end, SPARKLINES + end))
    return book


def test_every_part_that_fill_does_not_change_is_copied_byte_for_byte(smt, decorated):
    before = parts_of(decorated)
    jaxcog.fill(decorated, run=smt, out=decorated, force=True)
    after = parts_of(decorated)
    changed = {name for name in before if before[name] != after.get(name)}
    ours = r".*(sheet2\.xml.*|styles\.xml|workbook\.xml|comment.*|Types\]\.xml)"
    assert all(re.fullmatch(ours, name) for name in changed), changed
    assert b"txBox" in after["xl/drawings/drawing1.xml"]
    assert re.search(
        rb"<legacyDrawing [^>]*>" + re.escape(SPARKLINES), after["xl/worksheets/sheet2.xml"]
    )


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
def test_libreoffice_shows_the_predictions_and_their_comments(smt, decorated, words, tmp_path):
    jaxcog.fill(decorated, run=smt, out=(out := tmp_path / "filled.xlsx"))
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = "soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", tmp_path / "lo"
    subprocess.run([*command, out], check=True, capture_output=True, timeout=300)
    cell = openpyxl.load_workbook(tmp_path / "lo" / "filled.xlsx")["Sets"]["D5"]
    assert (cell.value, cell.fill.fill_type) == (words[1][1], "solid")
    assert f"Predicted by jaxcog: {words[1][1]}" in cell.comment.text


def test_a_cell_with_a_thread_keeps_it_and_is_marked_in_its_text(smt, book, words, tmp_path):
    edited = openpyxl.load_workbook(book)
    edited["Sets"]["D5"].comment = Comment("[Threaded comment]", "tc={1}")
    edited.save(book)
    jaxcog.fill(book, run=smt, out=(out := tmp_path / "filled.xlsx"))
    cell = openpyxl.load_workbook(out)["Sets"]["D5"]
    assert cell.value == f"{words[1][1]} (predicted by jaxcog)"
    assert cell.comment.text == "[Threaded comment]"
    assert jaxcog.read_corpus(out).forms == jaxcog.read_corpus(book).forms


def test_a_prediction_in_a_merged_cell_is_attested_in_none_of_its_rows(smt, book, tmp_path):
    edited = openpyxl.load_workbook(book)
    edited["Sets"].merge_cells("D5:D6")
    edited.save(book)
    with pytest.warns(jaxcog.JaxcogWarning, match="D6: left as they are"):
        jaxcog.fill(book, run=smt, out=(out := tmp_path / "filled.xlsx"))
    assert jaxcog.read_corpus(out).forms == jaxcog.read_corpus(book).forms


@pytest.mark.parametrize("suffix", ["tsv", "csv"])
def test_a_guess_in_a_text_file_is_read_as_a_gap_by_all_but_score(smt, words, tmp_path, suffix):
    answers = [{"COGID": n, "L0": a, "L1": b} for n, (a, b, _) in enumerate(words, 1)]
    table = [answers[0] | {"L1": "?"}, *answers[1:]]
    jaxcog.fill(table, run=smt, out=(out := tmp_path / f"filled.{suffix}"))
    assert jaxcog.read_corpus(out).forms == jaxcog.read_corpus(table).forms
    assert jaxcog.score(out, reference=answers, metrics="sigtyp")[0]["ed"] == 0
    text = out.read_text(encoding="utf-8")
    assert len(jaxcog.fill(out, run=smt, out=out, force=True)) == 1
    assert out.read_text(encoding="utf-8") == text
    out.write_text(text.replace(" (predicted by jaxcog)", ""), encoding="utf-8")
    assert jaxcog.read_corpus(out).forms == jaxcog.read_corpus(answers).forms
    out.write_text(text.replace("jaxcog)", "jaxcog) / p a"), encoding="utf-8")
    with pytest.raises(jaxcog.JaxcogError, match=r"C2.*holds a prediction and more"):
        jaxcog.read_corpus(out)


def test_a_doubt_names_its_cell_its_odd_phone_and_the_expected_form(smt, table, tmp_path):
    lines = [line.split("\t") for line in table.read_text(encoding="utf-8").splitlines()]
    column, line = lines[0].index("L1"), next(i for i, row in enumerate(lines) if i and all(row))
    first, *rest = (right := lines[line][column]).split()
    lines[line][column] = " ".join(["ʘ", *rest])
    (path := tmp_path / "typo.tsv").write_text(
        "".join("\t" + "\t".join(row) + "\n" for row in lines)
    )
    jaxcog.fill(path, run=smt, doubtful=tmp_path / "doubts.tsv")
    found = rows(tmp_path / "doubts.tsv")[0]
    assert [found[key] for key in ("set", "variety", "cell", "expected", "odd_phone")] == [
        *(lines[line][0], "L1", f"{'ABCDEFG'[column + 1]}{line + 1}", right, f"ʘ for {first}")
    ]


@pytest.mark.parametrize(
    ("column", "written"),
    [
        (["*lima", "*ma-tolu", "faa", "?", ""], "*ta-ŋa i"),
        (["*kel-", "*bʰer-", "*pṓds"], "*ta-ŋa i-"),
        (["/lima/", "/ma=tolu/"], "/ta=ŋa i/"),
        (["[lima]", "[ma+tolu_a]"], "[ta+ŋa_i]"),
        (["l i m a", "m a + t o"], "t a + ŋ a _ i"),
        (["*lima", "-tolu", "faa-"], "ta-ŋa i"),
        (["?"], "ta-ŋa i"),
    ],
)
def test_a_form_is_written_as_its_column_writes_them(column, written):
    assert ColumnFormat.of(column, is_table_spaced=False).write("ta+ŋa_i") == written


def test_a_note_beside_a_prediction_does_not_confirm_it(smt, book, tmp_path):
    jaxcog.fill(book, run=smt, out=(out := tmp_path / "filled.xlsx"))
    edited = openpyxl.load_workbook(out)
    edited["Sets"]["E4"].value += " (ask again)"
    edited["Sets"]["D5"].value += "?"
    edited.save(out)
    assert len(jaxcog.read_corpus(out).forms) == len(jaxcog.read_corpus(book).forms)


def test_even_force_replaces_data_only_with_a_whole_copy(smt, book, words, tmp_path):
    (text := tmp_path / "a.tsv").write_text(f"L0\tL1\n{words[0][0]}\t?\n# Mine\n")
    asked = [
        (text, {"doubtful": text}),
        (book, {"doubtful": book}),
        (text, {"out": book, "train": book}),
    ]
    for table, files in asked:
        with pytest.raises(jaxcog.JaxcogError, match="would be lost"):
            jaxcog.fill(table, force=True, **files)
    assert [len(jaxcog.fill(own, out=own, run=smt, force=True)) for own in (text, book)] == [1, 2]
    assert text.read_text().endswith("\n# Mine\n")


def test_a_copy_is_of_the_kind_that_its_name_says_and_keeps_its_macros(smt, book, tmp_path):
    files = jaxcog.fill(book, run=smt, out=tmp_path / "filled.xlsm").files
    assert [file.name for file in files] == ["filled.xlsm", "filled-candidates.xlsx"]
    with zipfile.ZipFile(files[0]) as parts:
        assert b"macroEnabled" in parts.read("[Content_Types].xml")
    rewritten(
        files[0], "xl/_rels/workbook.xml.rels", lambda xml: xml.replace(b'/theme"', b'/vbaProject"')
    )
    with pytest.raises(jaxcog.JaxcogError, match="has macros"):
        jaxcog.fill(files[0], run=smt, out=tmp_path / "plain.xlsx")
