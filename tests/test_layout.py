"""What keeps the code easy to fork. import-linter holds the layers."""

import graphlib
import shutil
import subprocess
import sys
from pathlib import Path

import grimp

import jaxcog
from tests.support import SMALL, flags

SOURCE = Path(jaxcog.__file__).parent


def test_no_import_makes_a_cycle_even_inside_a_function():
    graph = grimp.build_graph("jaxcog", cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) == len(
        [*SOURCE.rglob("*.py")]
    )


def test_a_cognate_model_trains_without_the_sentences_package(table, tmp_path):
    copy = tmp_path / "jaxcog"
    shutil.copytree(SOURCE, copy, ignore=shutil.ignore_patterns("sentences", "romance9"))
    # With -S, Python reads no .pth file, and so does not see an editable install.
    code = f"""
import sys
sys.path[:] = [{str(tmp_path)!r}, *{sys.path!r}]
import jaxcog.cli
assert jaxcog.__file__.startswith(sys.path[0])
jaxcog.cli.main(sys.argv[1:])"""
    command = sys.executable, "-S", "-c", code, "train", table, *flags(**SMALL)
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, "Mean off the diagonal" in done.stdout) == (0, True), done.stderr
