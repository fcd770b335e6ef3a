"""What `fill` and `reconstruct` give back has the user's cells, and says what each guess is."""

import resource

import openpyxl
import pytest

import jaxcog
from benchmarks.family import family
from jaxcog import JaxcogError
from tests.support import launch, read, rows, words

pytestmark = pytest.mark.filterwarnings("ignore::jaxcog.JaxcogWarning")
MARK = " (predicted by jaxcog)"


@pytest.fixture
def gappy(smt):
    """Some rows of the run's own sets, each with a gap."""
    forms = {(form.set, form.language): " ".join(form.phones) for form in smt.corpus.forms}
    sets = [name for name in smt.corpus.sets["L0"] if (name, "L2") in forms][:30]
    return [{"L0": forms[name, "L0"], "L1": "?", "L2": forms[name, "L2"]} for name in sets]


@pytest.mark.parametrize(
    ("suffix", "tab", "end"), [(".tsv", "\t", "\n"), (".csv", ",", "\n"), (".csv", ";", "\r\n")]
)
def test_a_text_file_comes_back_as_it_was_but_for_its_gaps(smt, gappy, tmp_path, suffix, tab, end):
    a, _, c = gappy[0].values()
    lines = [
        ["Spring trip"],
        ["Gloss", "L0", "L1", "L2", "Notes"],
        ["# of legs", a, "?", c, "=see  above"],
        ["# checked, twice"],
        ["eye", f'"{a}"', a, c, f'"see{tab}this"'],
        ["@home: hearth", f"-{a}", a, f"'-{c}", "+1 more"],
    ]
    text = "\ufeff" + "".join(tab.join(line) + end for line in lines)
    (path := tmp_path / f"t{suffix}").write_bytes(text.encode())
    (row,) = jaxcog.fill(path, run=smt, out=path, force=True)
    assert path.read_bytes().decode() == text.replace("?", row.prediction + MARK)


def test_text_that_moves_to_another_kind_of_file_is_guarded(smt, gappy, tmp_path):
    jaxcog.fill([gappy[0] | {"Notes": "=1+1"}], run=smt, out=tmp_path / "t.tsv")
    assert rows(tmp_path / "t.tsv")[0]["Notes"] == "'=1+1"


def test_the_table_in_memory_does_not_read_back_as_attested(smt, gappy):
    filled = jaxcog.fill(gappy, run=smt)
    assert [row["L1"] for row in filled.table] == [row.prediction + MARK for row in filled]
    assert words(read(filled.table)).keys() == {"L0", "L2"}


@pytest.mark.parametrize("setting", [{"consensus": True}, {"smt_share": 0.9}])
def test_fill_reads_the_settings_that_rank(run, gappy, setting):
    unknown = [row | {"L0": row["L0"][::-1], "L2": ""} for row in gappy]
    plain, ranked = (
        [(row.prediction, *row.alternatives) for row in jaxcog.fill(unknown, run=run, **own)]
        for own in ({}, setting)
    )
    assert plain != ranked


def proto_table():
    sets = {}
    for form in family(3, 30, coverage=1).forms:
        sets.setdefault(form.set, {})[form.language] = " ".join(form.phones)
    table = [row | {"la": "?"} for row in sets.values()]
    return [table[0] | {"L1": "", "L2": ""}, *table[1:]]


def test_a_proto_form_from_one_witness_is_given_and_says_so(tmp_path):
    first, *others = jaxcog.reconstruct(proto_table(), "la", out=tmp_path / "a.xlsx")
    assert list(first.source_forms) == ["L0"] and "one witness" in first.caution
    assert len(others) == 29 and not any(row.caution for row in others)
    assert (
        "one witness" in openpyxl.load_workbook(tmp_path / "a.xlsx").active[first.cell].comment.text
    )
    status = openpyxl.load_workbook(tmp_path / "a-candidates.xlsx").active["H2"].value
    assert "one witness" in status


def test_a_wordlist_s_question_mark_is_answered_from_one_witness():
    wordlist = [
        {"DOCULECT": language, "CONCEPT": f"concept {n}", "TOKENS": form, "COGID": n}
        for n, row in enumerate(proto_table(), 1)
        for language, form in row.items()
    ]
    found = {row.gloss: row.caution for row in jaxcog.reconstruct(wordlist, "la")}
    assert len(found) == 30 and "one witness" in found["concept 1"]


@pytest.mark.parametrize("given", [{"epochs": 30}, {"smt_share": 0.5}, {"keep": "run"}])
def test_a_setting_does_not_swap_the_comparative_method_for_a_network(given, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(JaxcogError, match=f"{min(given)} would have no effect"):
        jaxcog.reconstruct(proto_table(), "la", **given)


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="only Linux limits another process")
@pytest.mark.parametrize("suffix", [".tsv", ".xlsx"])
def test_a_full_disk_gives_one_message_that_names_the_file(smt, gappy, tmp_path, suffix):
    lines = ["L0\tL1\tL2", *("\t".join(row.values()) for row in gappy * 20)]
    (tmp_path / "t.tsv").write_text("\n".join(lines))
    jaxcog.fill(gappy, run=smt)  # so that Numba has nothing left to store
    command = "fill", tmp_path / "t.tsv", "--run", smt.path, "--out", tmp_path / f"out{suffix}"
    # Under the limit, Python would leave cut-off bytecode for later processes.
    process, out = launch(*command, env={"PYTHONDONTWRITEBYTECODE": "1"}), command[-1]
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (2000, 2000))
    said = [line for line in process.communicate()[1].splitlines() if "Warning" not in line]
    assert (process.returncode, said) == (2, [f"{out}: File too large."])
    assert [path.name for path in tmp_path.iterdir()] == ["t.tsv"]
