import html
import os
import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest

import jaxcog
from benchmarks.family import family, write_family
from jaxcog.analysis.answers import read_answers
from jaxcog.analysis.attention import pictures
from jaxcog.reporting import page
from jaxcog.reporting.tables import Table

HOSTILE = "<img src=x onerror=alert(1) $x^$ &amp"


def rendered(path, query=""):
    """The page after its script has run."""
    if not (browser := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    options = [
        "--headless",
        "--disable-gpu",
        "--disable-background-networking",
        "--disable-component-update",
        "--no-first-run",
    ]
    options += [
        "--host-resolver-rules=MAP * ~NOTFOUND",
        f"--user-data-dir={path.parent / 'browser'}",
    ]
    options += ["--no-sandbox"] * (os.getuid() == 0)  # Chromium refuses its sandbox to root
    command = [browser, *options, "--dump-dom", f"{path.as_uri()}?search={query}"]
    return subprocess.run(
        command, capture_output=True, encoding="utf-8", check=True, timeout=120
    ).stdout


def shown(dom):
    body = re.search(r'id="found".*?<tbody>(.*?)</tbody>', dom, re.DOTALL)[1]
    return [
        [html.unescape(cell) for cell in re.findall("<td>(.*?)</td>", row)]
        for row in body.split("<tr>")[1:]
    ]


def test_report_has_its_parts_exports_them_and_searches(run, smt, cli, tmp_path):
    copy = shutil.copytree(run.path, tmp_path / "run")
    assert cli("probe", "phones", copy)[0] == 0
    assert (
        cli("report", copy, smt.path, "--out", tmp_path / "a.html", "--export", tmp_path / "paper")[
            0
        ]
        == 0
    )
    text = (tmp_path / "a.html").read_text(encoding="utf-8")
    titles = [
        "Scores",
        "Which system wins",
        "Learning curves",
        "Errors",
        "Probe: phones",
        "Attention",
        "Predictions",
    ]
    assert re.findall("<h2.*?>(.*?)</h2>", text) == titles
    assert all(
        link.startswith(("data:", "#"))
        for link in re.findall(r'(?:src="|href="|url\()(.{5})', text)
    )
    assert (tmp_path / "paper" / "heatmaps.pdf").read_bytes().startswith(b"%PDF")
    assert r"L0\textgreater{}L1" in (tmp_path / "paper" / "directions.tex").read_text(
        encoding="utf-8"
    )
    answer = next(a for a in read_answers(smt, 0) if a.direction == ("L0", "L1"))
    found = shown(rendered(tmp_path / "a.html", f"smt+L0>L1+{''.join(answer.input)}"))
    assert ["smt", "0", "L0>L1", " ".join(answer.input)] in [row[:4] for row in found]
    assert len(found) < 4


def test_data_stays_text_and_a_sample_says_so(tmp_path, monkeypatch):
    corpus = family(2, 100)
    names = {"L0": HOSTILE, "L1": "B", "la": "la"}
    forms = tuple(
        f._replace(language=names[f.language], phones=(*f.phones, "<b")) for f in corpus.forms
    )
    table = write_family(
        tmp_path / "a.tsv", replace(corpus, languages=tuple(names.values()), forms=forms)
    )
    run = jaxcog.train(table, out=tmp_path / "run", setup="smt", seeds=1, progress=False)
    monkeypatch.setattr(page, "SAMPLE_CHARACTERS", 1200)
    page.write_report([run], tmp_path / "a.html")
    dom = rendered(tmp_path / "a.html")
    assert "<img src=x" not in dom
    assert "<b<" not in dom
    assert f"A random sample of {len(shown(dom))} of the" in dom
    assert all(HOSTILE in row[2] and row[3].endswith("<b") for row in shown(dom))


def test_latex_is_escaped():
    assert (
        r"{}\textbackslash{}input\{a\_b\} & 5\% \\"
        in Table("a", "", [["x", "y"], [r"\input{a_b}", "5%"]]).latex()
    )


def test_attention_is_a_distribution_over_the_input(run, smt):
    answers = read_answers(run, 0)[:3]
    for answer, weights in pictures(run, answers):
        assert weights.shape == (len(answer.prediction) + 1, len(answer.input) + 1)
        np.testing.assert_allclose(weights.sum(1), 1, atol=1e-5)
    assert (len(pictures(run, answers)), pictures(smt, answers)) == (3, [])
