import gzip
import importlib.metadata
import json
import shutil
import subprocess
import sys

import pytest

from jaxcog.reporting.terminal import aligned
from tests.support import INPUTS, SMALL, flags


def test_help_does_not_import_jax():
    code = "import sys; sys.modules['jax'] = None; import jaxcog.__main__"
    assert (
        b"--resume"
        in subprocess.run(
            [sys.executable, "-c", code, "train", "--help"], check=True, capture_output=True
        ).stdout
    )


@pytest.mark.parametrize(
    "line",
    [
        "train --languages es,it --languages fr,pt",
        "train --set epochs=2 --set epochs=3",
        "train --epochs 2 --set epochs=3",
        "sweep --vary beam=1,2 --vary beam=3,4",
        "predict RUN --from es --to it --to fr word",
        "fill a.tsv --train b.tsv --train c.tsv",
        "data inspect --column es=ignore --column es=gloss",
    ],
)
def test_no_repeated_option_is_dropped(cli, line):
    code, _, message = cli(*line.split())
    assert code == 2 and message.endswith("Keep one.\n")


def test_predict_json_has_the_documented_keys(run, cli):
    code, out, _ = cli("predict", run.path, "--from", "L0", "--n-best", 6, "--json", "p a t a")
    found = json.loads(out)
    assert code == 0
    assert list(found[0]) == ["input", "source", "target", "rank", "prediction", "logprob"]
    assert [(row["target"], row["rank"]) for row in found] == [
        (t, r) for t in ("L1", "L2") for r in range(1, 7)
    ]
    assert len({(row["target"], row["prediction"]) for row in found}) == 12


def test_predict_keeps_lines_in_step(run, cli, tmp_path):
    code, out, err = cli(
        "predict", run.path, "--from", "L0", "--to", "L1", "--input", INPUTS / "predict-lines.txt"
    )
    assert (code, [bool(line) for line in out.split("\n")[:-1]]) == (0, [True, False, True, True])
    assert "ʘ" in err
    (tmp_path / "in.txt").write_text("t a " * 200 + "\nn o tʃ e\nnotʃe\nnot͡ʃe\n", encoding="utf-8")
    _, again, err = cli(
        "predict", run.path, "--from", "L0", "--to", "L1", "--input", tmp_path / "in.txt"
    )
    assert again.split("\n")[:-1] == ["", *[out.split("\n")[0]] * 3]
    assert "1 to 256 phones" in err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train --languages es,xx", "Unknown language 'xx'. Choose from: ca, es"),
        ("train --set dropuot=0", "Did you mean dropout?"),
        ("train --directions es>xx", "Unknown language 'xx'"),
        ("train --directions es", "quote it"),
        ("train --set hiden=3", "Choose from: languages"),
        ("train --set hidden", "KEY=VALUE"),
        ("train --set architecture=cnn", "Choose from: gru"),
        ("train --config papre", "paper"),
        ("train nothing.tsv", "nothing.tsv: no such file"),
        ("sweep", "--vary"),
        ("sweep --vary seeds=1,2", "cannot vary"),
        ("predict . --from es a", "is not a run"),
        ("predict RUN --from es a", "Choose from: L0, L1, L2"),
        ("predict RUN --from L0 --to la a", "Choose from: L0, L1, L2"),
        ("predict RUN --from L0 --seed 9 a", "Choose from: 0, 1"),
        ("predict RUN --from L0 --n-best 0 a", "n_best"),
        ("predict RUN --from L0", "--input"),
        ("predict RUN --from L0 --input nothing.txt", "nothing.txt"),
    ],
)
def test_mistake_exits_2_with_one_message_and_writes_nothing(
    run, cli, tmp_path, monkeypatch, arguments, message
):
    monkeypatch.chdir(tmp_path)
    code, out, err = cli(*(run.path if word == "RUN" else word for word in arguments.split()))
    assert (code, out, err.count("\n"), list(tmp_path.iterdir())) == (2, "", 1, [])
    assert message in err


@pytest.mark.parametrize(
    "name",
    [
        "run.json",
        "seeds/0/model.json",
        "seeds/0/vocabulary-0.model",
        "seeds/0/weights/manifest.ocdbt",
    ],
)
def test_damaged_run_says_so(run, cli, tmp_path, name):
    copy = shutil.copytree(run.path, tmp_path / "run")
    (copy / name).write_bytes((copy / name).read_bytes()[:20])
    code, _, err = cli("predict", copy, "--from", "L0", "p a")
    assert (code, "damaged" in err) == (2, True)


def test_profile_writes_a_trace_and_changes_no_result(run, table, cli, tmp_path):
    assert cli("train", table, "--out", tmp_path / "run", "--profile", *flags(**SMALL))[0] == 0
    (trace,) = tmp_path.glob("run/profile/**/perfetto_trace.json.gz")
    names = {
        e.get("name", "") for e in json.loads(gzip.decompress(trace.read_bytes()))["traceEvents"]
    }
    assert any(name.startswith("encoder.forward.0: ") for name in names)
    assert not [name for name in names if "backend_compile" in name]
    assert "the optimiser" in (tmp_path / "run/profile/layers.tsv").read_text()
    assert list(tmp_path.glob("run/profile/**/*.xplane.pb"))
    assert (tmp_path / "run" / "scores.tsv").read_text() == (run.path / "scores.tsv").read_text()


def test_a_table_lines_up_with_combining_marks_and_keeps_its_text():
    table = [["form", "n"], ["ɛ̃t͡ʃ", "1 "], ["[b]:x:", "10*"]]
    assert aligned(table).splitlines() == ["form      n", "ɛ̃t͡ʃ      1", "[b]:x:  10*"]


def test_a_checkout_trains_uninstalled_without_numba_or_linguistic_packages(table, tmp_path):
    code = """
import importlib.metadata as metadata, sys
sys.modules.update(dict.fromkeys(["Bio", "lingpy", "lingrex", "numba", "pycldf", "segments"]))
find = metadata.distribution
metadata.distribution = lambda name: find("not installed" if name == "jaxcog" else name)
import jaxcog.__main__"""
    command = "train", table, "--out", tmp_path / "run", *flags(**SMALL)
    subprocess.run([sys.executable, "-c", code, *command], check=True)
    stored = json.loads((tmp_path / "run" / "run.json").read_text())
    assert stored["versions"]["jaxcog"] == importlib.metadata.version("jaxcog")
