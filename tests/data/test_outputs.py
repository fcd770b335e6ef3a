"""A command never replaces its input or a protected file, and writes what its reader expects."""

import openpyxl
import pytest

import jaxcog
from jaxcog import JaxcogError
from jaxcog.data.sound_classes import lingpy

WORDS = [["es", "it"], ["n o tʃ e", "n ɔ t t e"], ["l u n a", "l u n a"]]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_convert_never_replaces_its_source(tmp_path):
    book = workbook(tmp_path / "P.xlsx", Words=WORDS, About=[["my notes"]])
    (link := tmp_path / "link.xlsx").symlink_to(book)
    jaxcog.convert(book, cldf := tmp_path / "cldf")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    for data, out in (
        (book, book),
        (book, link),
        (cldf, cldf),
        (cldf, cldf / "forms.csv"),
        (cldf / "Wordlist-metadata.json", cldf),
    ):
        with pytest.raises(JaxcogError, match="would be lost"):
            jaxcog.convert(data, out, force=True)
    assert before == {path: path.read_bytes() for path in tmp_path.rglob("*.*")}


@pytest.mark.parametrize("name", ["kept.tsv", "cldf/forms.csv"])
def test_force_leaves_a_read_only_file_alone(tmp_path, name):
    (kept := tmp_path / name).parent.mkdir(exist_ok=True)
    kept.write_text("mine")
    kept.chmod(0o444)
    with pytest.raises(JaxcogError, match="read-only"):
        jaxcog.convert(WORDS, tmp_path / name.partition("/")[0], force=True)
    assert [path.read_text() for path in kept.parent.iterdir()] == ["mine"]


def test_lingpy_reads_back_what_was_there_and_a_table_keeps_its_guard(tmp_path):
    rows = [
        ["DOCULECT", "CONCEPT", "TOKENS", "COGID", "ALIGNMENT", "NOTE"],
        ["es", "-ing", "e s t a r", "1", "e s t a r -", "two\nlines"],
        ["it", "-ing", "s t a r e", "1", "- s t a r e", ""],
    ]
    jaxcog.convert(rows, out := tmp_path / "out.wordlist.tsv")
    with lingpy() as library:
        words = library.Wordlist(str(out))
        found = str(words[2, "alignment"]), words[2, "concept"], words[1, "note"]
    assert found == ("- s t a r e", "-ing", "two lines")
    jaxcog.convert(rows, tmp_path / "out.tsv")
    assert "\t'-ing\t" in (tmp_path / "out.tsv").read_text(encoding="utf-8")


def test_two_sheets_that_could_be_the_data_need_a_choice(tmp_path):
    path = workbook(tmp_path / "a.xlsx", **{"Current": WORDS, "OLD do not use": WORDS * 2})
    with pytest.raises(JaxcogError, match=r"'Current', 'OLD do not use'\. Choose one with --sheet"):
        jaxcog.read_corpus(path)
    assert len(jaxcog.read_corpus(path, sheet="current").forms) == 4


def test_a_larger_sheet_of_notes_is_not_the_data(tmp_path):
    notes = [
        ["Short", "Title"],
        *[[f"Author {n}", f"The grammar of language {n}"] for n in "abcdef"],
    ]
    counts = [["Language", "Forms"], *[[name, 100] for name in "abcdef"]]
    path = workbook(tmp_path / "a.xlsx", Sources=notes, Counts=counts, Words=WORDS)
    assert jaxcog.read_corpus(path).languages == ("es", "it")
