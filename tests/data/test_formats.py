import contextlib
import csv
import json
import warnings
import zipfile
from collections import Counter

import openpyxl
import pycldf
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.family import family
from jaxcog import JaxcogError, convert
from jaxcog.data.corpus import PARTS, Corpus, Direction, Form
from jaxcog.data.sound_classes import lingpy
from tests.support import INPUTS, pairs, read, rows, words

NAMES = ["out.tsv", "out.csv", "out.xlsx", "out.wordlist.tsv", "cldf", "pairs"]
word = st.lists(
    st.sampled_from(["a", "tʃ", "ɛ̃", "kʷ", "ⁿd", "aː", "⁵⁵", "ẽ"]), min_size=1, max_size=4
)
cell = st.lists(word.map(lambda phones: ("m", *phones)), max_size=2, unique=True)


def counts(corpus):
    return {d: len(corpus.pairs(d)) for d in corpus.directions if not d.is_diagonal}


def counts_of(members, languages):
    """From a list of (language, cognate set)."""
    sizes, sets = Counter(members), {name for _, name in members}
    return {
        (a, b): sum(sizes[a, s] * sizes[b, s] for s in sets)
        for a in languages
        for b in languages
        if a != b
    }


@pytest.mark.filterwarnings("ignore::jaxcog.JaxcogWarning")
@pytest.mark.parametrize("name", NAMES)
@settings(max_examples=15)
@given(
    st.lists(st.tuples(cell, cell, st.sampled_from(PARTS)), max_size=5),
    st.sampled_from(["B", "NA", "1", "Old Norse", "Ben_Tey"]),
    st.booleans(),
)
def test_convert_and_read_round_trip(tmp_path_factory, name, table, other, has_split):
    table = [([("m", "a")], [("m", "e")], "train"), *table]
    forms = [
        Form(language, phones, str(number), f"=gloss {number}", part * has_split)
        for number, (*cells, part) in enumerate(table, 1)
        for language, own in zip(("A", other), cells)
        for phones in own
    ]
    corpus, path = Corpus(("A", other), tuple(forms)), tmp_path_factory.mktemp("out") / name
    convert(corpus, path)
    again = read(path)
    assert pairs(again, "A", other) == pairs(corpus, "A", other)
    assert sorted(again.pairs(Direction("A", other))[:, 2]) == sorted(
        corpus.pairs(Direction("A", other))[:, 2]
    )
    if name != "pairs":
        assert again.forms == corpus.forms


def test_the_field_s_own_tools_accept_what_is_written(tmp_path):
    corpus = read(INPUTS / "wordlist.tsv")
    convert(corpus, tmp_path / "cldf")
    assert pycldf.Dataset.from_metadata(tmp_path / "cldf" / "Wordlist-metadata.json").validate()
    convert(corpus, tmp_path / "a.wordlist.tsv")
    with lingpy() as lp:
        assert len(lp.Wordlist(str(tmp_path / "a.wordlist.tsv")).get_etymdict("cogid")) == 4


@pytest.mark.parametrize("name", ["out.tsv", "out.csv", "out.wordlist.tsv"])
def test_gloss_is_guarded_for_a_spreadsheet_alone_and_reads_back(tmp_path, name):
    (tmp_path / "in.csv").write_text("COGID,GLOSS,A,B\n1,=1+1,p a,p o\n2,-ed,t a,t o\n")
    convert(corpus := read(tmp_path / "in.csv"), tmp_path / name)
    assert ("'=1+1" in (tmp_path / name).read_text()) == ("wordlist" not in name)
    assert read(tmp_path / name).forms == corpus.forms


def test_convert_says_what_is_lost_and_overwrites_nothing(cli, tmp_path):
    code, _, err = cli(
        "data", "convert", INPUTS / "spreadsheet.csv", tmp_path / "x", "--format", "pairs"
    )
    assert (code, "does not keep every gloss" in err) == (0, True)
    assert (
        cli("data", "convert", INPUTS / "modifiers.tsv", tmp_path / "x", "--format", "pairs")[0]
        == 2
    )


def test_formula_stays_text(tmp_path):
    corpus = Corpus(
        ("A", "B"), (Form("A", ("a", "b"), "1", "=1+1"), Form("B", ("a", "b"), "1", "=1+1"))
    )
    for name in ("a.csv", "a.xlsx"):
        convert(corpus, tmp_path / name)
    assert ",'=1+1," in (tmp_path / "a.csv").read_text()
    assert openpyxl.load_workbook(tmp_path / "a.xlsx").active["B2"].data_type == "s"


def test_wordlist_input_gives_its_right_result(cli):
    found = json.loads(cli("data", "inspect", INPUTS / "wordlist.tsv", "--json")[1])
    assert found["words"] == {"A": 3, "B": 4}
    assert pairs(read(INPUTS / "wordlist.tsv"), "A", "B") == [
        ("m a n o", "m a n"),
        ("m a n o", "m ɛ̃"),
        ("s o l", "s ɔ l + ɛ j"),
    ]


@pytest.mark.filterwarnings("ignore:.*(start again|read the language)")
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "TAXON IPA COGID|A mano 1|<msa id=1>|x y z w v|</msa>|B man 1|A sol -2|B sol -2",
            [("m a n o", "m a n")],
        ),
        ("DOCULECT IPA COGID|A pa 1|b. pe １|B ta n/a|A te n/a|B mi 2", [("p a", "p e")]),
        ("DOCULECT TOKENS COGIDS|A s~o+l~a 1~2|B l~e 2|B m~i 0", [("l a", "l e")]),
        (
            "DOCULECT CONCEPT IPA COGID|A x pa 1|B x pe 1|A y ta 1|B y mi 2|A z ka 1|B z ke 1",
            [("k a", "k e"), ("p a", "p e")],
        ),
    ],
)
def test_wordlist_with_blocks_loans_morphemes_or_ids_per_concept(tmp_path, text, expected):
    text = (
        text.replace("|", "\n")
        .replace(" ", "\t")
        .replace("~", " ")
        .replace("+", " + ")
        .replace("<msa\t", "<msa ")
    )
    (tmp_path / "a.tsv").write_text(text)
    assert pairs(read(tmp_path / "a.tsv"), "A", "B") == expected


def test_cldf_with_its_own_names_zipped_tables_and_partial_cognates(tmp_path):
    dataset = pycldf.Wordlist.in_dir(tmp_path)
    dataset.add_component("CognateTable")
    dataset.rename_column("FormTable", "Language_ID", "Doculect")
    dataset.add_columns("FormTable", {"name": "Loan", "datatype": "boolean"})
    forms = [
        ("A", "s o + l a", False),
        ("B", "l e", False),
        ("B", "l a", True),
        ("B", "s u", False),
    ]
    judgements = [
        ("0", "sun", ["1"]),
        ("0", "x", ["2"]),
        ("1", "x", []),
        ("2", "x", []),
        ("3", "sun", ["1"]),
    ]
    dataset.write(
        zipped=["FormTable"],
        FormTable=[
            {
                "ID": str(i),
                "Doculect": name,
                "Parameter_ID": "p",
                "Form": "-",
                "Segments": text.split(),
                "Loan": loan,
            }
            for i, (name, text, loan) in enumerate(forms)
        ],
        CognateTable=[
            {"ID": str(i), "Form_ID": f, "Cognateset_ID": s, "Segment_Slice": at}
            for i, (f, s, at) in enumerate(judgements)
        ],
    )
    assert zipfile.is_zipfile(tmp_path / "forms.csv.zip")
    for path in (tmp_path, tmp_path / "Wordlist-metadata.json"):
        assert pairs(read(path), "A", "B") == [("l a", "l e"), ("s o", "s u")]


def test_bare_forms_csv(tmp_path):
    (tmp_path / "forms.csv").write_text(
        "ID,Language_ID,Parameter_ID,Form,Cognateset_ID\n1,A,p,mano,1\n2,B,p,man,1\n"
    )
    assert (
        pairs(read(tmp_path), "A", "B")
        == pairs(read(tmp_path / "forms.csv"), "A", "B")
        == [("m a n o", "m a n")]
    )


@pytest.mark.parametrize("name", ["cldf", "pairs", "out.xlsx"])
@settings(max_examples=40)
@given(st.integers(0, 99), st.integers(0, 10**4), st.integers(0, 30), st.binary(max_size=3))
def test_damaged_folder_or_workbook_only_raises_jaxcog_s_own_error(
    tmp_path_factory, name, which, start, length, new
):
    path = tmp_path_factory.mktemp("out") / name
    with warnings.catch_warnings(action="ignore"):
        convert(family(2, 3), path)
        files = sorted(path.iterdir()) if path.is_dir() else [path]
        content = bytearray((file := files[which % len(files)]).read_bytes())
        content[start % len(content) : start % len(content) + length] = new
        file.write_bytes(content)
        with contextlib.suppress(JaxcogError):
            assert read(path).forms


def test_pair_folder_keeps_its_ready_made_split(tmp_path):
    for name, text in {
        "train_es_it": "a b\n\nc d\n",
        "fine_tune_es_it": "e f\n",
        "test_es_it": "g h",
    }.items():
        for language in ("es", "it"):
            (tmp_path / f"{name}.{language}").write_text(text)
    corpus = read(tmp_path)
    assert (
        sorted(corpus.pairs(Direction("es", "it"))[:, 2])
        == sorted(corpus.pairs(Direction("it", "es"))[:, 2])
        == [0, 0, 1, 2]
    )
    (tmp_path / "test_es_it.it").write_text("a\nb\n")
    with pytest.raises(JaxcogError, match=r"has 1 lines, but test_es_it\.it has 2"):
        read(tmp_path)


def test_concept_list_is_refused_and_its_cognates_are_found(tmp_path):
    related, unrelated = family(1, 60, syllables=(3, 4)), family(1, 60, seed=1, syllables=(3, 4))
    table = zip(words(related)["la"], words(unrelated)["la"])
    (tmp_path / "a.tsv").write_text(
        "Gloss\tA\tB\tC\n"
        + "".join(f"c{i}\t{a}\t{a[:-1]}ə\t{c}\n" for i, (a, c) in enumerate(table))
    )
    with pytest.raises(JaxcogError, match=r"--cognates detect.*--cognates given.*--layout"):
        read(tmp_path / "a.tsv")
    assert counts(read(tmp_path / "a.tsv", cognates="given"))["A", "C"] == 60
    found = counts(read(tmp_path / "a.tsv", cognates="detect"))
    assert found["A", "B"] == 60
    assert found["A", "C"] < 10


def test_inspect_finds_what_may_be_a_mistake(cli, tmp_path):
    (tmp_path / "a.tsv").write_text("A\tB\ng a:\tɡ a\ng a:\tɡ a\ng eː\tɡ e t\n")
    found = json.loads(cli("data", "inspect", tmp_path / "a.tsv", "--json")[1])
    assert found["directions"]["A>B"] == {
        "pairs": 3,
        "words": 6,
        "phones": 13,
        "distinct_phones": 7,
        "mean_length": 2.17,
    }
    assert found["look_alikes"] == [["g", "ɡ"], [":", "ː"]]
    assert (
        found["duplicates"]["A"],
        found["duplicate_pairs"]["A>B"],
        found["rare_phones"]["A"],
    ) == (["g a:"], 1, ["a:", "eː"])
    assert "U+0261" in cli("data", "inspect", tmp_path / "a.tsv")[1]


@pytest.mark.filterwarnings("error")
def test_real_tables_have_their_independent_counts(shared):
    for path in [
        shared / "romance9/cognates.tsv",
        *shared.glob("sigtyp2022/*/training-0.10.tsv"),
        shared / "sigtyp2022/allenbai/test-0.10.tsv",
    ]:
        table, corpus = rows(path), read(path)
        members = [
            (name, row["COGID"])
            for row in table
            for name in list(row)[1:]
            if row[name] not in ("", "?")
        ]
        assert counts(corpus) == counts_of(members, list(table[0])[1:])
        assert len(corpus.forms) == len(members)


def test_real_wordlist_and_cldf_have_their_independent_counts(shared):
    path = shared / "sigtyp2022/hattorijaponic/wordlist.tsv"
    inherited = {
        (r["DOCULECT"], r["COGID"], r["TOKENS"]) for r in rows(path) if int(r["COGID"]) > 0
    }
    members = [row[:2] for row in inherited]
    assert counts(read(path)) == counts_of(members, {name for name, _ in members})
    forms, cognates = (
        list(csv.DictReader((shared / "saenkoromance" / n).read_text().splitlines()))
        for n in ("forms.csv", "cognates.csv")
    )
    language = {form["ID"]: form["Language_ID"] for form in forms}
    members = [(language[row["Form_ID"]], row["Cognateset_ID"]) for row in cognates]
    assert counts(read(shared / "saenkoromance")) == counts_of(members, set(language.values()))


def test_real_pair_files_have_their_line_counts(shared):
    found = counts(read(shared / "coppermt"))
    assert found == {
        (a, b): (shared / "coppermt" / f"{a}_{b}.{a}").read_bytes().count(b"\n") for a, b in found
    }
    assert (found["es", "fr"], found["fr", "es"], len(found)) == (657, 659, 30)
