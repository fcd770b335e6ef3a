"""What keeps the code easy to fork. import-linter holds the layers."""

import ast
import graphlib
import re
import shutil
import subprocess
import sys
from pathlib import Path

import grimp

import jaxcog
from jaxcog.kernels import __path__ as kernel_folders
from tests.support import SMALL, flags

SOURCE = Path(jaxcog.__file__).parent
MODULES = {path: ast.parse(path.read_text(encoding="utf-8")) for path in SOURCE.rglob("*.py")}
# Those of named tuples, and three for which sacreBLEU and openpyxl offer nothing public.
NOT_OURS = {"_cells", "_make", "_asdict", "_fields", "_replace"}
NOT_OURS |= {"_extract_corpus_statistics", "_compute_score_from_stats", "_worksheet_path"}


def test_no_import_makes_a_cycle_even_inside_a_function():
    graph = grimp.build_graph("jaxcog", cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) == len(MODULES)


def test_no_module_uses_the_private_names_of_another():
    for path, tree in MODULES.items():
        nodes = list(ast.walk(tree))
        defined = {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
        attributes = [node for node in nodes if isinstance(node, ast.Attribute)]
        defined |= {node.attr for node in attributes if isinstance(node.ctx, ast.Store)}
        defined |= {n.target.id for n in nodes if isinstance(getattr(n, "target", None), ast.Name)}
        used = {node.attr for node in attributes} - defined - NOT_OURS
        used |= {node.name for node in nodes if isinstance(node, ast.alias)}
        assert not [name for name in used if re.match("_[^_]", name)], path


def test_only_predict_s_arguments_and_stored_settings_mention_images_in_the_engine_and_the_runs():
    paths = [
        path
        for part in ("engine", "jobs", "runs", "predicting")
        for path in (SOURCE / part).rglob("*.py")
    ]
    mentions = [path.name for path in paths if "image" in path.read_text(encoding="utf-8").lower()]
    assert sorted(mentions) == ["migrate.py", "run.py"]


def test_a_cognate_model_trains_without_the_sentences_package(table, tmp_path):
    copy = tmp_path / "jaxcog"
    shutil.copytree(SOURCE, copy, ignore=shutil.ignore_patterns("sentences", "romance9"))
    for built in (Path(folder, "built") for folder in kernel_folders):
        if built.is_dir():
            shutil.copytree(built, copy / "kernels" / "built", dirs_exist_ok=True)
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
