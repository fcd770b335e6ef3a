"""Real processes, really stopped."""

import errno
import os
import signal
import socket
import subprocess
import sys
import time

import pytest

import jaxcog
from jaxcog import JaxcogError
from jaxcog.engine.train import trainer
from jaxcog.runs import checkpoints, seeds
from tests.support import SMALL, finish, flags, launch, rows


def command(table, out):
    return "train", table, "--out", out, "--resume", *flags(**SMALL, checkpoint_seconds=0)


def wait_for_checkpoint(out, process):
    before = set(out.glob("checkpoints/*/step_*[0-9]"))
    while not set(out.glob("checkpoints/*/step_*[0-9]")) - before:
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.005)


def test_stopped_run_resumes_on_other_devices_to_the_same_scores(run, table, tmp_path):
    out = tmp_path / "run"
    for number, code in ((signal.SIGKILL, -9), (signal.SIGINT, 130), (signal.SIGTERM, 143)):
        process = launch(*command(table, out))
        wait_for_checkpoint(out, process)
        process.send_signal(number)
        _, err = process.communicate()
        assert (process.returncode, "Traceback" in err) == (code, False)
    with pytest.raises(JaxcogError, match="has not finished"):
        jaxcog.load(out)
    finish(launch(*command(table, out), env={"JAX_NUM_CPU_DEVICES": "1"}))
    for name in ("scores.tsv", "history.tsv"):
        assert rows(out / name) == rows(run.path / name)
    assert not (out / "checkpoints").exists()


def test_full_disk_loses_nothing_even_in_the_middle_of_an_epoch(run, table, tmp_path, monkeypatch):
    def fail_after(module, name, calls):
        real = getattr(module, name)

        def failing(path, *arguments):
            nonlocal calls
            real(path, *arguments)
            if (calls := calls - 1) < 0:
                monkeypatch.setattr(module, name, real)
                raise OSError(errno.ENOSPC, "No space left on device")

        monkeypatch.setattr(module, name, failing)

    def train():
        settings = SMALL | {"checkpoint_seconds": 0}
        return jaxcog.train(table, out=tmp_path / "run", resume=True, progress=False, **settings)

    monkeypatch.setattr(trainer, "MULTIPLY_ADDS_IN_A_CHUNK", 1)
    for module, name, calls in ((checkpoints, "save_step", 2), (seeds, "write_table", 5)):
        fail_after(module, name, calls)
        with pytest.raises(JaxcogError, match=r"No space left.*--resume"):
            train()
        if module is checkpoints:
            (saved,) = tmp_path.glob("run/checkpoints/*")
            assert checkpoints.load_last_step(saved)["position"][1] > 0
    train()
    assert rows(tmp_path / "run" / "predictions.tsv") == rows(run.path / "predictions.tsv")


def cluster_of(hosts):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    return {
        "JAX_COORDINATOR_ADDRESS": address,
        "JAX_COORDINATOR_BIND_ADDRESS": address,
        "JAX_NUM_PROCESSES": str(hosts),
        "JAX_PROCESS_ID": "0",
        "JAX_NUM_CPU_DEVICES": "1",
    }


def test_a_sigterm_before_training_ends_a_host():
    code = (
        "import signal, time; from jaxcog.engine.hardware.cluster import join_hosts; "
        "join_hosts(); signal.raise_signal(signal.SIGTERM); time.sleep(2)"
    )
    ended = subprocess.run([sys.executable, "-c", code], env=os.environ | cluster_of(1))
    assert ended.returncode == -signal.SIGTERM


@pytest.mark.slow
def test_two_hosts_equal_one_through_a_checkpoint(run, table, tmp_path):
    def hosts():
        env = cluster_of(2)
        arguments = *command(table, tmp_path / "run"), "--distributed"
        return [launch(*arguments, env=env | {"JAX_PROCESS_ID": str(index)}) for index in range(2)]

    started = []
    try:
        started += hosts()
        wait_for_checkpoint(tmp_path / "run", started[0])
        started[1].send_signal(signal.SIGTERM)  # one host is enough to stop both
        assert [process.wait(timeout=300) for process in started] == [143, 143]
        (saved,) = tmp_path.glob("run/checkpoints/*")
        assert len(checkpoints.load_last_step(saved)["stopped"]) == 2
        started += hosts()
        assert ["Test BLEU" in finish(process) for process in started[2:]] == [True, False]
    finally:
        for process in started:
            process.kill()
    assert jaxcog.load(tmp_path / "run").scores == run.scores
