"""One corpus is written in every layout, by code that shares nothing with jaxcog's readers."""

import itertools
import unicodedata

import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jaxcog
from benchmarks.family import family
from jaxcog import JaxcogError
from jaxcog.data import limits
from jaxcog.data.corpus import CHARACTERS
from jaxcog.data.phones import as_typed, read_form
from jaxcog.data.selection import usual_metric
from jaxcog.jobs.choice import chosen_job
from tests.data.test_round_trip import save
from tests.support import pairs, read, rows

NAMES = "Alvan", "Berim", "Coru", "Dena"
GLOSSES = ["hand", "foot", "eye", "to sleep", "rain", "stone", "louse", "road, path", "fire"]
FORMS = family(4, 200, seed=3, syllables=(3, 3)).forms
WORDS = {(int(f.set), f.language): "".join(f.phones).replace("tʃ", "t͡ʃ") for f in FORMS}


def concepts(seed, has_classes):
    """For each gloss, each language's word and its class. A few words are missing."""
    rng, roots = np.random.default_rng(seed), iter(np.random.default_rng(seed).permutation(199) + 1)
    table = {}
    for gloss in GLOSSES:
        own = next(roots), next(roots)
        classes = rng.choice([1, 2], 4, p=[0.75, 0.25] if has_classes else [1, 0]).tolist()
        table[gloss] = [
            (WORDS[own[c - 1], "la"][:-1] + "aeio"[i], c) for i, c in enumerate(classes)
        ]
        if rng.random() < 0.3:
            table[gloss][rng.integers(4)] = "", ""
    return table


def flat(lists):
    return list(itertools.chain(*lists))


def as_table(table, corner="Gloss"):
    return [[corner, *NAMES], *([gloss, *(w for w, _ in own)] for gloss, own in table.items())]


def as_ids_below(table):
    pairs = (zip((gloss, ""), *own) for gloss, own in table.items())
    return [["Gloss", *NAMES], *map(list, flat(pairs))]


def as_ids_beside(table, name=""):
    return [
        ["Gloss", *flat((n, name) for n in NAMES)],
        *([g, *flat(own)] for g, own in table.items()),
    ]


def as_two_rows(table):
    header = ["Meaning", *flat((name, "", "") for name in NAMES)]
    body = ([gloss, *flat(("asked twice", *word) for word in own)] for gloss, own in table.items())
    return [header, ["", *["Comments", "IPA", "Cog"] * 4], *body]


def as_wordlist(table):
    words = ((w, gloss, n, c) for gloss, own in table.items() for n, (w, c) in zip(NAMES, own) if w)
    return [["reflex", "gloss", "language", "COG"], *map(list, words)]


def on_its_side(lines, corner):
    lines[0][0] = corner
    return list(map(list, zip(*lines)))


LAYOUTS = [
    ("table", False, as_table),
    ("table", False, lambda table: as_table(table, "")),
    ("language-rows", False, lambda table: on_its_side(as_table(table), "Variety")),
    ("language-rows", False, lambda table: on_its_side(as_table(table), "")),
    ("language-rows", True, lambda table: on_its_side(as_ids_below(table), "Language")),
    ("ids-below", True, as_ids_below),
    ("ids-beside", True, as_ids_beside),
    ("ids-beside", True, lambda table: as_ids_beside(table, "cognacy")),
    ("two-row-header", True, as_two_rows),
    ("wordlist", True, as_wordlist),
]


@pytest.mark.filterwarnings("ignore:.*cognate ids start again")
@pytest.mark.parametrize(("name", "has_classes", "lay_out"), LAYOUTS)
@settings(max_examples=12)
@given(st.integers(0, 10**6), st.sampled_from([".tsv", ".csv", ".xlsx"]), st.booleans())
def test_every_layout_gives_the_same_corpus(
    tmp_path_factory, name, has_classes, lay_out, seed, suffix, has_title
):
    path, table = tmp_path_factory.mktemp("data") / f"a{suffix}", concepts(seed, has_classes)
    save(path, [*[["Spring trip"], []] * has_title, *lay_out(table)])
    assert jaxcog.inspect(path).details["layouts"] == {path.name: name}
    corpus = read(path)
    assert corpus == read(path, layout=name) and set(corpus.languages) == set(NAMES)
    assert {form.gloss for form in corpus.forms} == set(GLOSSES)
    for (a, source), (b, target) in itertools.combinations(enumerate(NAMES), 2):
        found = [
            tuple(word.replace(" ", "") for word in pair) for pair in pairs(corpus, source, target)
        ]
        expected = [
            (own[a][0], own[b][0]) for own in table.values() if own[a][1] == own[b][1] != ""
        ]
        assert sorted(found) == sorted(expected)


@pytest.mark.filterwarnings("ignore::jaxcog.JaxcogWarning")
@pytest.mark.parametrize("suffix", [".tsv", ".xlsx"])
@pytest.mark.parametrize("lay_out", [LAYOUTS[2][2], as_ids_below, as_ids_beside, as_two_rows])
def test_a_filled_sheet_keeps_its_layout(smt, tmp_path, lay_out, suffix, monkeypatch):
    monkeypatch.setitem(globals(), "NAMES", ("L0", "L1", "L2", "Dena"))
    sets = [
        name for name in smt.corpus.sets["L0"] if all(name in s for s in smt.corpus.sets.values())
    ]
    forms = {(form.set, form.language): " ".join(form.phones) for form in smt.corpus.forms}
    table = {
        gloss: [(forms.get((name, n), forms[name, "L0"]), 1) for n in NAMES]
        for gloss, name in zip(GLOSSES, sets)
    }
    whole, (answer, _) = lay_out(table), table["eye"][1]
    table["eye"][1] = "?", 1
    save(tmp_path / "a.tsv", lay_out(table))
    (row,) = jaxcog.fill(tmp_path / "a.tsv", run=smt, out=tmp_path / f"b{suffix}")
    assert (row.gloss, row.variety, row.prediction) == ("eye", "L1", answer)
    if suffix == ".xlsx":
        sheet = openpyxl.load_workbook(tmp_path / "b.xlsx").active
        assert sheet[row.cell].value == answer and sheet[row.cell].comment
    else:
        text = (tmp_path / "b.tsv").read_text().replace(" (predicted by jaxcog)", "")
        assert text.splitlines() == ["\t".join(map(str, line)) for line in whole]


@pytest.mark.parametrize("corner", ["Language", "Gloss"])
def test_where_the_label_and_the_words_disagree_both_layouts_are_named(tmp_path, corner):
    lines = as_table(concepts(0, False), corner)
    save(tmp_path / "a.tsv", lines if corner == "Language" else on_its_side(lines, corner))
    with pytest.raises(JaxcogError, match="--layout language-rows or --layout table"):
        read(tmp_path / "a.tsv")
    options = (
        {"layout": "table", "columns": ["1=gloss"]}
        if corner == "Language"
        else {"layout": "language-rows"}
    )
    assert read(tmp_path / "a.tsv", **options).languages == NAMES


def test_a_layout_that_does_not_fit_is_refused(tmp_path):
    save(tmp_path / "a.tsv", as_table(concepts(0, False)))
    with pytest.raises(JaxcogError, match="not laid out as ids-below"):
        read(tmp_path / "a.tsv", layout="ids-below")


def test_a_file_past_the_limit_is_not_said_to_be_at_it(tmp_path):
    with (tmp_path / "a.tsv").open("wb") as file:
        file.truncate(limits.FILE_BYTES + 1)
    with pytest.raises(JaxcogError, match="201 MB, but the limit is 200 MB"):
        read(tmp_path / "a.tsv")


def test_a_training_file_brings_its_dev_and_test_files_and_is_read_by_character(tmp_path):
    for part, line in {"train": "កង់\tk ɑ ŋ", "dev": "កង\tk ɑː ŋ", "test": "a-b, (c)\ta b"}.items():
        (tmp_path / f"khm_{part}.tsv").write_text(
            f"{line}\n{line.replace(chr(9), 'ក' + chr(9))} k\n"
        )
    corpus = read(tmp_path / "khm_train.tsv")
    firsts = {
        form.part: form.phones for form in reversed(corpus.forms) if form.language == "source"
    }
    assert firsts == {"train": tuple("កង់"), "dev": tuple("កង"), "test": tuple("a-b,_(c)")}
    assert read(tmp_path / "khm_train.tsv", spelling="clusters").words("source")[0] == ("ក", "ង់")
    alone = read(tmp_path / "khm_dev.tsv")
    assert alone.languages == ("source", "target") and not alone.has_split
    (tmp_path / "rum_train.tsv").write_text("abil\ta b i l\nabia\ta b j a\n")
    with pytest.raises(JaxcogError, match="several tasks"):
        read(tmp_path)


def test_korean_is_read_by_its_letters_and_written_by_its_syllables(tmp_path, cli):
    starts, vowels = {"ᄀ": "k", "ᄂ": "n", "ᄆ": "m", "ᄉ": "s"}, {"ᅡ": "a", "ᅩ": "o", "ᅵ": "i"}
    syllables = {
        unicodedata.normalize("NFC", c + v): f"{starts[c]} {vowels[v]}"
        for c in starts
        for v in vowels
    }
    unseen = syllables.popitem()
    lines = (f"{a}{b}가\t{syllables[a]} {syllables[b]} k a\n" for a in syllables for b in syllables)
    (tmp_path / "kor_train.tsv").write_text("".join(lines))
    run = jaxcog.train(tmp_path / "kor_train.tsv", out=tmp_path / "run", setup="smt", seeds=1)
    assert cli("predict", run.path, f"가{unseen[0]}가")[1] == f"k a {unseen[1]} k a\n"
    assert as_typed(" ".join(read_form("가 시", CHARACTERS)), CHARACTERS) == "가 시"
    job = chosen_job(tmp_path / "kor_train.tsv", None, {})
    assert (job.config.members, usual_metric(job.corpus)) == (8, "accuracy")


def test_a_column_of_sources_is_not_taken_for_tags(tmp_path):
    lines = (f"{WORDS[n, 'la']}\t{WORDS[n, 'la']}s\tsmith1990;jones2001\n" for n in range(1, 41))
    (tmp_path / "words.tsv").write_text("aa\tbb\tSource\n" + "".join(lines))
    assert read(tmp_path / "words.tsv").languages == ("aa", "bb")


def test_tags_are_features_of_the_source_and_predict_takes_them(tmp_path, cli):
    endings = {"V;PST": "ó", "V;NEG;PL": "an"}
    lines = [
        f"{WORDS[n, 'la'][:4]}ar\t{'no ' * ('NEG' in tags)}{WORDS[n, 'la'][:4]}{ending}\t{tags}\n"
        for n in range(1, 121)
        for tags, ending in endings.items()
    ]
    for name, own in {
        "train-medium": lines[:200],
        "dev": lines[200:220],
        "test": lines[220:],
    }.items():
        (tmp_path / f"spanish-{name}").write_text("".join(own))
    run = jaxcog.train(
        tmp_path / "spanish-train-medium", out=tmp_path / "run", setup="smt", seeds=1
    )
    assert {(row.source, row.target, row.n) for row in run.scores} == {("source", "target", 20)}
    assert rows(run.path / "predictions.tsv")[0]["input"].endswith(" a r [V] [PST]")
    lemma, form, _ = lines[220].split("\t")
    assert cli("predict", run.path, f"{lemma} V;PST")[1] == f"{form}\n"
    assert cli("predict", run.path, "--input", tmp_path / "spanish-test")[1].startswith(f"{form}\n")
    assert "needs its tags" in cli("predict", run.path, lemma)[2]
    assert cli("predict", run.path, f"{lemma} v;pst")[1] == f"{form}\n"

    def forms(text):
        (tmp_path / "verbs.tsv").write_text(text)
        return read(tmp_path / "verbs.tsv").forms

    text = "".join(lines)
    assert forms(text.lower()) == forms(text.replace("V;", "v;", 1)) == forms(text)
    with pytest.raises(JaxcogError, match="tags in column 3 of 4"):
        forms(text.replace("\n", "\tseen\n"))


@pytest.mark.parametrize(
    "text",
    [
        ",aa,,bb,,cc,Gloss\n1,talu,1,dalu,2,ʃomi,hand\n1,kɛmi,2,nɔsa,2,nɔha,foot\n",
        "Gloss,,aa,,bb,,cc\nhand,1,talu,1,dalu,2,ʃomi\nfoot,1,kɛmi,2,nɔsa,2,nɔha\n",
        'DOCULECT\tCONCEPT\tIPA\tCOGID\tNote\naa\t"hand\tarm"\ttalu\t1\t\nbb\thand\tdalu\t1\t\n'
        "bb\tfoot\tnɔsa\t2\t\ncc\tfoot\tnɔha\t2\t\n",
        "Gloss,aa,,bb,,cc,,Remarks\n,IPA,Note,IPA,Note,IPA,Note,checked\n"
        "hand,talu,,dalu,,,,yes\nfoot,,,nɔsa,,nɔha,,no\n",
    ],
    ids=["ids first", "ids before", "a quoted tab", "a remark over two rows"],
)
def test_cells_stay_with_their_language(tmp_path, text):
    (tmp_path / "words.csv").write_text(text)
    sets = {}
    for form in read(tmp_path / "words.csv").forms:
        sets.setdefault(form.set, []).append((form.language, "".join(form.phones)))
    assert sorted(sorted(own) for own in sets.values() if len(own) > 1) == [
        [("aa", "talu"), ("bb", "dalu")],
        [("bb", "nɔsa"), ("cc", "nɔha")],
    ]


def test_glosses_do_not_become_a_language(tmp_path):
    path = tmp_path / "words.tsv"
    body = "dalu\ttalu\thand\ngemi\tkemi\tcafé\nnoha\tnosa\teye\nbira\tpira\tto sleep\n"
    path.write_text("bb\taa\tEnglish\n" + body)
    assert read(path).languages == ("bb", "aa")
    path.write_text("bb\taa\t\n" + body)
    with pytest.raises(JaxcogError, match="Name every column"):
        read(path)


@pytest.mark.parametrize("fence", ["", "```\n"])
def test_a_task_in_capitals_or_between_code_fences_keeps_all_its_words(tmp_path, fence):
    (tmp_path / "words.tsv").write_text(f"{fence}CAST\tK AE S T\nSTOP\tS T AA P\n{fence}")
    assert read(tmp_path / "words.tsv").words("source") == [tuple("CAST"), tuple("STOP")]
