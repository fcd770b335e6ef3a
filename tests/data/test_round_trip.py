"""Random corpora, written as people write them in each format, by code that shares nothing with
jaxcog's writers."""

import csv
import itertools
from typing import NamedTuple

import openpyxl
import pycldf
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jaxcog import Config
from jaxcog.loading import convert
from tests.support import pairs, read, words

pytestmark = pytest.mark.filterwarnings("ignore::jaxcog.JaxcogWarning")
LANGUAGES = "Aa", "Old Bb", "cc"


class Word(NamedTuple):
    variants: list
    is_loan: bool
    dress: str  # what stands around each variant
    divider: str

    def cell(self, space):
        return self.divider.join(self.dress.format(space.join(own)) for own in self.variants)


syllable = st.tuples(st.sampled_from(["p", "t͡ʃ", "kʷ", "m"]), st.sampled_from(["a", "ɛ̃", "oː"]))
form = st.lists(syllable, min_size=2, max_size=3).map(lambda own: sum(own, ()))
word = st.builds(
    Word,
    st.lists(form, min_size=1, max_size=2, unique=True),
    st.booleans(),
    st.sampled_from(["{}", "{} (old, rare)", "†{}?", "[{}]", "*{} {{spelt; so}}", "+ {}"]),
    st.sampled_from([", ", "; ", " / ", " ~ "]),
)
sets = st.lists(st.tuples(*[st.none() | word] * len(LANGUAGES)), max_size=4)
FIRST = (Word([("p", "a", "m", "a")], False, "{}", ""),) * len(LANGUAGES)


def each_word(table):
    for number, row in enumerate(table, 1):
        yield from ((number, name, own) for name, own in zip(LANGUAGES, row) if own)


def save(path, lines):
    if path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        for line in lines:
            book.active.append(line)
        book.save(path)
    elif path.suffix == ".tsv":
        path.write_text("".join("\t".join(map(str, own)) + "\n" for own in lines), "utf-8")
    else:
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(lines)


def as_table(path, table, space):
    lines = [["COGID", "Gloss", *LANGUAGES, "Notes", "Loan"]]
    for number, row in enumerate(table, 1):
        loans = ", ".join(name for name, own in zip(LANGUAGES, row) if own and own.is_loan)
        cells = [own.cell(space) if own else "--" for own in row]
        lines.append([number, f"g{number}", *cells, f"remark {number}", loans])
    save(path, lines)


def as_wordlist(path, table, space):
    lines = [["ID", "DOCULECT", "CONCEPT", "TOKENS" if space else "IPA", "COGID", "Notes"]]
    for index, (number, name, own) in enumerate(each_word(table), 101):
        cogid = -number if own.is_loan else number
        lines.append([index, name, f"g{number}", own.cell(space), cogid, f"remark {number}"])
    save(path, lines)


def as_cldf(path, table, space):
    dataset, found = pycldf.Wordlist.in_dir(path), list(enumerate(each_word(table), 101))
    dataset.add_component("CognateTable")
    dataset.add_columns("FormTable", "Notes", {"name": "Loan", "datatype": "boolean"})
    forms = [
        {
            "ID": str(index),
            "Language_ID": name,
            "Parameter_ID": f"g{number}",
            "Form": own.cell(space),
            "Loan": own.is_loan,
            "Notes": f"remark {number}",
        }
        for index, (number, name, own) in found
    ]
    judged = [{"ID": str(i), "Form_ID": str(i), "Cognateset_ID": str(own[0])} for i, own in found]
    dataset.write(FormTable=forms, CognateTable=judged)


def as_pairs(path, table, space):
    path.mkdir()
    for a, b in itertools.combinations(range(len(LANGUAGES)), 2):
        both = [row for row in table if all(row[i] and not row[i].is_loan for i in (a, b))]
        for side in (a, b):
            text = "".join(row[side].cell(space) + "\n" for row in both)
            (path / f"{LANGUAGES[a]}_{LANGUAGES[b]}.{LANGUAGES[side]}").write_text(text, "utf-8")


SOURCES = {
    "table.tsv": as_table,
    "table.csv": as_table,
    "table.xlsx": as_table,
    "list.tsv": as_wordlist,
    "list.xlsx": as_wordlist,
    "cldf": as_cldf,
    "pairs": as_pairs,
}


def assert_is(corpus, table, has_lone_words=True):
    for (a, source), (b, target) in itertools.permutations(enumerate(LANGUAGES), 2):
        assert pairs(corpus, source, target) == sorted(
            (" ".join(s), " ".join(t))
            for row in table
            if all(row[i] and not row[i].is_loan for i in (a, b))
            for s in row[a].variants
            for t in row[b].variants
        )
    for language, found in words(corpus).items() if has_lone_words else ():
        assert sorted(found) == sorted(
            " ".join(variant)
            for _, name, own in each_word(table)
            for variant in own.variants
            if name == language
        )


@pytest.mark.parametrize("name", SOURCES)
@settings(max_examples=20)
@given(sets, st.sampled_from(["", " "]), st.sampled_from(["a.csv", "a.wordlist.tsv", "a-cldf"]))
def test_every_format_gives_the_same_corpus_also_once_converted(
    tmp_path_factory, name, table, space, target
):
    folder, table = tmp_path_factory.mktemp("data"), [FIRST, *table]
    SOURCES[name](folder / name, table, space)
    assert_is(read(folder / name), table, name != "pairs")
    if name != "pairs":
        convert(folder / name, folder / target, None, Config(), force=False)
        assert_is(read(folder / target), table)
        written = (
            folder / target / "forms.csv" if "cldf" in target else folder / target
        ).read_text()
        assert all(f"remark {number}" in written for number, *_ in each_word(table))
