import errno
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pycldf
import pytest

import jaxcog
from jaxcog.runs.arrays import load_last_step, save_step
from jaxcog.runs.checkpoints import Checkpoints
from jaxcog.runs.folder import Damaged
from tests.support import INPUTS, SMALL, finish, flags, launch, rows

EXAMPLE = Path(__file__).parents[2] / "examples" / "convolutional.py"
C_LOCALE = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
WORDLIST = [
    ["ID", "DOCULECT", "CONCEPT", "IPA", "TOKENS", "COGID", "SOURCE", "ALIGNMENT"],
    ["17", "A", "hand", "ˈpa", "p a", "5", "Ray 1926: 4", "p a -"],
    ["4", "B", "hand", "pe", "p e", "5", "", "p e -"],
    ["9", "B", "arm", "pe", "p e", "5", "", "p e -"],
    ["30", "B", "salt", "sal", "s a l", "-8", "asked", ""],
    ["31", "A", "dog", "ku", "k u", "0", "", ""],
]


def stop_after_a_checkpoint(monkeypatch, saves=1):
    save, count = Checkpoints.save, iter(range(1, saves))

    def save_and_stop(*given):
        save(*given)
        if next(count, None) is None:
            raise KeyboardInterrupt

    monkeypatch.setattr(Checkpoints, "save", save_and_stop)


def test_report_replaces_its_own_files_and_others_only_by_force(smt, cli, tmp_path):
    page, table = tmp_path / "index.html", tmp_path / "tex" / "scores.tex"
    command = "report", smt.path, "--out", page, "--export", table.parent
    table.parent.mkdir()
    for mine in (page, table, table.with_name("errors-1-smt.tex")):
        mine.write_text("mine")
        code, _, err = cli(*command)
        assert (code, mine.name in err, "--force" in err) == (2, True, True)
        assert [own.read_text() for own in tmp_path.rglob("*.*")] == ["mine"]
        mine.unlink()
    assert cli(*command)[0] == cli(*command)[0] == 0
    table.write_text(table.read_text().replace("smt", "Ours"))
    assert (cli(*command)[0], "Ours" in table.read_text()) == (2, True)
    assert (cli(*command, "--force")[0], "Ours" in table.read_text()) == (0, False)


def test_a_place_that_cannot_be_written_is_found_before_the_work(smt, cli, tmp_path, monkeypatch):
    (file := tmp_path / "file").write_text("mine")
    monkeypatch.setattr("jaxcog.reporting.page.read_answers", None)
    monkeypatch.setattr("jaxcog.jobs.etymology.read_wordnet", None)
    monkeypatch.setattr("jaxcog.jobs.extension.extended", None)
    for command in (
        ("report", smt.path, "--out", file / "a.html"),
        ("report", smt.path, "--out", tmp_path / "a.html", "--export", file),
        ("data", "build", file / "out", "--languages", "es"),
        ("data", "extend", smt.path, file / "out", "--from", "a", "--to", "b"),
    ):
        code, _, err = cli(*command)
        assert (code, str(file) in err) == (2, True)


def test_convert_replaces_a_file_only_by_force(cli, tmp_path):
    (out := tmp_path / "a.tsv").write_text("mine")
    assert cli("data", "convert", INPUTS / "modifiers.tsv", out)[0] == 2
    assert cli("data", "convert", INPUTS / "modifiers.tsv", out, "--force")[0] == 0
    (folder := tmp_path / "cldf").mkdir()
    (folder / "notes.txt").write_text("mine")
    assert cli("data", "convert", out, folder, "--force")[0] == 0
    assert ((folder / "notes.txt").read_text(), (folder / "forms.csv").exists()) == ("mine", True)
    code, _, err = cli("data", "convert", out, folder, "--format", "pairs", "--force")
    assert (code, "forms.csv" in err, list(folder.glob("A_*"))) == (2, True, [])


def test_convert_keeps_ids_and_unknown_columns_or_names_them(cli, tmp_path):
    source = tmp_path / "in.tsv"
    source.write_text("".join("\t".join(line) + "\n" for line in WORDLIST), encoding="utf-8")
    assert "Warning" not in cli("data", "convert", source, tmp_path / "a.wordlist.tsv")[2]
    assert [{k: row[k] for k in WORDLIST[0]} for row in rows(tmp_path / "a.wordlist.tsv")] == rows(
        source
    )
    cli("data", "convert", source, tmp_path / "cldf")
    dataset = pycldf.Dataset.from_metadata(tmp_path / "cldf" / "Wordlist-metadata.json")
    assert dataset.validate()
    assert [(row["ID"], row["SOURCE"] or "") for row in dataset["FormTable"]] == [
        (line[0], line[6]) for line in WORDLIST[1:]
    ]
    for name in ("a.tsv", "pairs"):
        err = cli("data", "convert", source, tmp_path / name)[2]
        assert "no place for these columns: ID, IPA, SOURCE, ALIGNMENT" in err


def test_a_checkpoint_is_synced_and_the_one_before_stands_in_for_it(table, tmp_path, monkeypatch):
    events, fsync, replace = [], os.fsync, os.replace

    def renaming(old, new):
        if tmp_path in Path(new).parents:
            assert all(own.stat().st_ino in events for own in (old, *Path(old).rglob("*")))
        replace(old, new)
        events[:] = [own for own in events if own != Path(new).parent.stat().st_ino]

    monkeypatch.setattr(os, "fsync", lambda own: (events.append(os.fstat(own).st_ino), fsync(own)))
    monkeypatch.setattr(os, "replace", renaming)
    stop_after_a_checkpoint(monkeypatch, saves=3)
    with pytest.raises(KeyboardInterrupt):
        jaxcog.train(table, out=tmp_path / "run", checkpoint_seconds=0, progress=False, **SMALL)
    older, newer = sorted(tmp_path.glob("run/checkpoints/*/step*"), key=lambda p: int(p.name[5:]))
    assert all(path.stat().st_ino in events for path in newer.rglob("*"))
    assert load_last_step(newer.parent)["position"][0] == 3
    next(newer.rglob("_METADATA")).write_text("")
    cohort = json.loads((older.parent / "cohort.json").read_text())
    monkeypatch.undo()
    with pytest.warns(jaxcog.JaxcogWarning, match="from the checkpoint before"):
        Checkpoints.set_aside_damaged(tmp_path / "run/checkpoints", dict.fromkeys(cohort, 1))
    assert load_last_step(older.parent)["position"][0] == 2
    assert [path.read_text() for path in tmp_path.glob("run/damaged/*/**/_METADATA")] == [""]


@pytest.mark.parametrize(
    "error",
    [
        OSError(errno.EIO, os.strerror(errno.EIO)),
        ValueError(f"UNKNOWN: Error reading file [OS error 116: {os.strerror(errno.ESTALE)}]"),
    ],
)
def test_a_passing_error_in_reading_stops_the_job_and_keeps_the_checkpoint(
    table, tmp_path, monkeypatch, error
):
    def files():
        return {path: path.read_bytes() for path in out.glob("checkpoints/**/*") if path.is_file()}

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        stop_after_a_checkpoint(patch)
        jaxcog.train(table, out=(out := tmp_path / "run"), checkpoint_seconds=0, **SMALL)
    before = files()
    monkeypatch.setattr("orbax.checkpoint.CheckpointManager.restore", Mock(side_effect=error))
    with pytest.raises(jaxcog.JaxcogError, match=r"Could not read .*step_"):
        jaxcog.train(out=out, resume=True)
    assert before and files() == before and not (out / "damaged").exists()


def test_a_checkpoint_whose_numbers_have_changed_is_damaged(tmp_path):
    save_step(tmp_path, 1, {"weights": np.random.default_rng(0).integers(0, 255, 10**5, np.uint8)})
    path = max(tmp_path.glob("step_1/**/d/*"), key=lambda own: own.stat().st_size)
    content = path.read_bytes()
    path.write_bytes(content[:50_000] + bytes(64) + content[50_064:])
    with pytest.raises(Damaged, match="checksum"):
        load_last_step(tmp_path)


def test_commands_work_in_the_c_locale(run, smt, tmp_path):
    source = smt.corpus.languages[0]
    data = shutil.copy(INPUTS / "modifiers.tsv", tmp_path / "wörter.tsv")
    commands = (
        ("errors", run.path),
        ("predict", smt.path, "--from", source, "ʃ a", "--json"),
        ("data", "convert", data, tmp_path / "wörter-cldf", "--cognates", "detect"),
    )
    outputs = [finish(launch(*command, env=C_LOCALE)) for command in commands]
    assert json.loads(outputs[1])[0]["input"] == "ʃ a"
    assert (tmp_path / "wörter-cldf" / "forms.csv").is_file()


def test_panphon_s_tables_are_read_in_the_c_locale():
    code = "from jaxcog.data.phonology import manner; assert manner(chr(0x283)) == 'fricative'"
    subprocess.run([sys.executable, "-c", code], env=os.environ | C_LOCALE, check=True)


@pytest.mark.parametrize(
    ("kind", "part", "keep"),
    [
        ("run", "seeds/1/weights", None),
        ("run", "seeds/1/vocabulary-0.model", 9),
        ("smt", "seeds/1/system-0.json.gz", 40),
        ("smt", "seeds/1/scores.tsv", 150),
        ("smt", "seeds/1/model.json", 0),
        ("smt", "seeds/1", None),
        ("smt", "corpus.json", 9),
    ],
)
def test_damage_is_named_and_resuming_mends_it(kind, part, keep, table, cli, request, tmp_path):
    whole = request.getfixturevalue(kind).path
    path = shutil.copytree(whole, tmp_path / "run") / part
    if keep is None:
        shutil.rmtree(path)
    else:
        os.truncate(path, keep)
    command = ("report", "--out", tmp_path / "a.html") if "scores" in part else ("evaluate",)
    code, _, err = cli(*command, tmp_path / "run")
    assert (code, err.count("\n"), str(path) in err, "--resume" in err) == (2, 1, True, True)
    stored = (tmp_path / "run/seeds/0/seed.json").stat().st_mtime_ns
    code, _, err = cli("train", table, "--out", tmp_path / "run", "--resume")
    assert (code, str(path) in err, path.exists()) == (0, True, True)
    assert (tmp_path / "run/scores.tsv").read_bytes() == (whole / "scores.tsv").read_bytes()
    assert (tmp_path / "run/seeds/0/seed.json").stat().st_mtime_ns == stored


def test_a_table_that_has_lost_whole_lines_is_joined_again(smt, cli, tmp_path):
    path = shutil.copytree(smt.path, tmp_path / "run") / "scores.tsv"
    path.write_text(path.read_text().partition("\n")[0] + "\n")
    assert cli("train", "--out", path.parent, "--resume")[0] == 0
    assert path.read_bytes() == (smt.path / "scores.tsv").read_bytes()


def test_a_damaged_checkpoint_s_seeds_begin_again(run, table, cli, tmp_path, monkeypatch):
    command = "train", table, "--out", tmp_path / "run", *flags(**SMALL)
    with monkeypatch.context() as patch:
        stop_after_a_checkpoint(patch)
        assert cli(*command, *flags(checkpoint_seconds=0))[0] == 130
    (state,) = tmp_path.glob("run/checkpoints/*")
    for part in state.glob("step_*/**/d/*"):
        os.truncate(part, 100)
    code, _, err = cli(*command, "--resume", *flags(checkpoint_seconds=100))
    assert (code, str(state) in err) == (0, True)
    assert (tmp_path / "run/damaged/checkpoint-1/cohort.json").exists()
    assert (tmp_path / "run/scores.tsv").read_bytes() == (run.path / "scores.tsv").read_bytes()


def test_an_edited_architecture_is_noticed_with_only_a_checkpoint(
    table, cli, tmp_path, monkeypatch
):
    file = shutil.copy(EXAMPLE, tmp_path / "mine.py")
    settings = flags(architecture=f"{file}:Convolutional", checkpoint_seconds=0, **SMALL)
    stop_after_a_checkpoint(monkeypatch)
    assert cli("train", table, "--out", tmp_path / "run", *settings)[0] == 130
    file.write_text(file.read_text() + "\nEDITED = True\n")
    code, _, err = cli("train", table, "--out", tmp_path / "run", *settings, "--resume")
    assert (code, "has changed" in err) == (2, True)


def test_a_run_whose_data_has_changed_resumes_on_the_words_that_it_stored(cli, tmp_path):
    (data := tmp_path / "a.tsv").write_text("A\tB\n" + "pata\tpate\nmiku\tmeku\n" * 9)
    resume = "--out", tmp_path / "run", "--resume", "--seeds"
    assert cli("train", data, "--setup", "smt", *resume, "1")[0] == 0
    data.write_text(data.read_text().replace("pate", "pati"))
    assert "leave DATA out" in cli("train", data, *resume, "2")[2]
    assert cli("train", *resume, "2")[0] == 0
    assert tuple("pate") in jaxcog.load(tmp_path / "run").corpus.words("B")


def test_a_language_is_matched_in_any_letter_case(smt, table, cli, tmp_path):
    a, b = smt.corpus.languages[:2]
    assert smt.predict("p a", a.lower(), b.lower()) == smt.predict("p a", a, b)
    header, _, body = table.read_text().partition("\n")
    (loud := tmp_path / "loud.tsv").write_text(f"{header.lower()}\n{body}")
    with pytest.warns(jaxcog.JaxcogWarning, match="left out"):
        assert {(row.source, row.target) for row in smt.evaluate(loud)} >= {(a, b)}
    found = jaxcog.train(
        loud, out=tmp_path / "run", setup="smt", seeds=1, languages=[a, b], directions=f"{a}>{b}"
    )
    assert found.corpus.languages == (a.lower(), b.lower())
    (tmp_path / "in.txt").write_text("p a t a k a\n")
    names = "--from", a.upper(), "--to", b.upper(), "--input", tmp_path / "in.txt"
    assert cli("data", "extend", smt.path, tmp_path / "more", *names)[0] == 0
