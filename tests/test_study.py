from types import SimpleNamespace

import jaxcog
from jaxcog.analysis.probes.results import save_result
from jaxcog.analysis.probes.running import run_probe
from jaxcog.analysis.rows import Measure, Probed
from jaxcog.api import study
from tests.support import SMALL, flags


def test_reproduce_resumes_and_skips_a_probe_that_cannot_run(table, tmp_path, cli, monkeypatch):
    """Two setups and the two quick probes: the others have tests of their own."""
    monkeypatch.setattr(study, "SETUPS", ("smt", "m-nmt+m"))
    monkeypatch.setattr(study, "PROBES", study.PROBES[1:4])
    settings = flags(**{key: value for key, value in SMALL.items() if key != "setup"})
    command, asked = ("reproduce", table, "--out", tmp_path / "study", *settings), []

    def stopped_once(name, *arguments, **options):
        asked.append(name)
        if len(asked) == 2:
            raise KeyboardInterrupt
        return run_probe(name, *arguments, **options)

    monkeypatch.setattr(study, "run_probe", stopped_once)
    assert cli(*command)[0] == 130
    code, out, err = cli(*command)
    assert (code, "Training" in err, asked.count("phones")) == (0, False, 1)
    assert "Left out the correspondences probe" in err
    assert [line.split()[0] for line in out.splitlines()[2:]] == ["m-nmt+m", "smt"]
    assert "Probe: phones" in (tmp_path / "study" / "report.html").read_text(encoding="utf-8")


def test_a_stored_probe_of_fewer_runs_or_seeds_is_redone(tmp_path):
    run = SimpleNamespace(path=tmp_path, config=SimpleNamespace(seeds=(0,)))
    (tmp_path / "probes").mkdir()
    save_result(run, "protoform", Probed("", [Measure("frozen bi-nmt+m", "es", 0, 1.0)]))
    assert study._is_stored(run, "protoform", ["bi-nmt+m"])
    assert not study._is_stored(run, "protoform", ["bi-nmt+m", "shared_emb"])
    run.config.seeds = (0, 1)
    assert not study._is_stored(run, "protoform", [])


def test_setups_not_yet_begun_take_the_study_s_settings(table, tmp_path, monkeypatch):
    monkeypatch.setattr(study, "SETUPS", ("smt",))
    monkeypatch.setattr(study, "PROBES", ())
    begun = jaxcog.train(table, out=tmp_path / study.MAIN, progress=False, **SMALL)
    _, smt = jaxcog.reproduce(out=tmp_path, progress=False)
    assert smt.config == begun.config.replace(setup="smt")
