import ast
import doctest
import importlib
import inspect
import pickle
import pkgutil
import runpy
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
from typer.main import get_command

import jaxcog
import jaxcog.models
from jaxcog.cli import app
from jaxcog.jobs.progress import progress
from scripts import write_api

EXAMPLES = Path(__file__).parents[2] / "examples"


def commands(group):
    for name, command in group.commands.items():
        yield from commands(command) if hasattr(command, "commands") else [(name, command)]


def test_every_command_is_a_call_of_the_public_function_of_its_name():
    found = dict(commands(get_command(app)))
    functions = {name for name in jaxcog.__all__ if inspect.isfunction(getattr(jaxcog, name))}
    assert set(found) == functions - {"load", "read_corpus"}
    for name, command in found.items():
        calls = ast.walk(ast.parse(inspect.getsource(command.callback)))
        (module,) = (
            c.value.id
            for c in calls
            if isinstance(c, ast.Attribute) and c.attr == name and isinstance(c.value, ast.Name)
        )
        called = getattr(inspect.getmodule(command.callback), module)
        assert getattr(called, name) is getattr(jaxcog, name)


def test_no_public_name_needs_jax_or_pandas():
    code = "import sys; sys.modules.update(jax=None, pandas=None); from jaxcog import *"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_results_are_rows_that_pandas_and_pickle_take(run, smt, table):
    results = {
        "difference": jaxcog.compare([run, smt.path]),
        "times": jaxcog.errors(smt) or jaxcog.errors(run),
        "words": jaxcog.inspect(table),
        "dev_bleu": run.history,
        "logprob": run.predictions,
        "split": run.split,
        "rank": jaxcog.predict(run, "p a t a", "L0"),
    }
    for column, rows in results.items():
        assert len(pd.DataFrame(rows)[column]) == len(rows) > 0, column
        assert pickle.loads(pickle.dumps(rows)) == rows


def test_a_notebook_shows_summaries_as_text_and_progress_as_one_line(run, monkeypatch):
    corpus = jaxcog.read_corpus({"<i": ["p a", "t a"], "b&": ["f a", "s a"]})
    assert "<td>&lt;i</td><td>2</td>" in corpus._repr_html_()
    assert "<td>test</td>" in run._repr_html_()
    shown = []

    def display(bundle, **_):
        shown.append(bundle["text/html"])
        return SimpleNamespace(update=display)

    shell = SimpleNamespace(get_ipython=lambda: SimpleNamespace(kernel=None))
    monkeypatch.setitem(sys.modules, "IPython", shell)
    monkeypatch.setitem(sys.modules, "IPython.display", SimpleNamespace(display=display))
    with progress("<b>", is_shown=True) as bar:
        bar.show(0.5, "half")
    assert shown[1] == '&lt;b&gt;<br><progress value="0.500"></progress> half'


def test_the_reference_is_current():
    assert write_api.PATH.read_text(encoding="utf-8") == write_api.page()


@pytest.mark.slow
def test_the_examples_in_docstrings_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(write_api.INTRODUCTION.split("```")[1].removeprefix("python"), names)
    results = [
        doctest.testmod(importlib.import_module(name), extraglobs=names)
        for _, name, _ in pkgutil.walk_packages(jaxcog.__path__, "jaxcog.")
        if ">>>" in Path(importlib.util.find_spec(name).origin or __file__).read_text("utf-8")
    ]
    assert sum(result.failed for result in results) == 0
    assert sum(result.attempted for result in results) >= write_api.page().count(">>>")


@pytest.mark.slow
def test_the_study_uses_only_public_names_and_starts_no_process(tmp_path, monkeypatch, capsys):
    for node in ast.walk(ast.parse((EXAMPLES / "study.py").read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("jaxcog"):
            assert {alias.name for alias in node.names} <= set(sys.modules[node.module].__all__)
        if isinstance(node, ast.Attribute):
            assert node.attr == "__init__" or not node.attr.startswith("_")
            assert ast.unparse(node.value) != "jaxcog" or node.attr in jaxcog.__all__
    importlib.import_module("matplotlib.font_manager")  # its first use lists the system's fonts
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(subprocess.Popen, "__init__", lambda *_, **__: pytest.fail("a process"))
    study = runpy.run_path(str(EXAMPLES / "study.py"))
    assert capsys.readouterr().err.count("4 directions × 4 replicas") == 1
    assert study["accuracy"] > 0.9
    assert (tmp_path / "study" / "study.png").stat().st_size > 10_000
