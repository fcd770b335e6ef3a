import itertools
import re
import shutil

import matplotlib
import numpy as np
from matplotlib.text import Text

from jaxcog.analysis.attention import pictures
from jaxcog.predicting.answers import read_answers
from jaxcog.reporting import figures
from jaxcog.reporting.tables import Table


def test_report_has_its_parts_and_exports_them(run, smt, cli, tmp_path):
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
        "Summary",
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


def test_attention_shows_the_right_answer_and_a_colour_scale(run):
    drawn = pictures(run, read_answers(run, 0)[:2])
    *panels, scale = figures.attention(drawn, "", "").figure.axes
    assert scale.get_ylabel() == "share of attention"
    for panel, (answer, _) in zip(panels, drawn, strict=True):
        assert f"right: {' '.join(answer.golds[0])}" in panel.get_title()


def test_no_label_of_a_crowded_plot_covers_another_or_a_point():
    rng = np.random.default_rng(0)
    phones = [a + b for a in "ptkbdɡmnŋfsʃʒvzrlwjaeiou" for b in ("", "ː", "ʰ", "ʷ")]
    points = [
        {"phone": phone, "pca": rng.normal(size=3).tolist(), "language": "a", "tsne": [i % 2, 0]}
        for i, phone in enumerate(phones)
    ]
    with matplotlib.rc_context(figures.STYLE):
        figure = figures.phone_space(points, "", "").figure
        figure.draw_without_rendering()
    for axis in figure.axes:
        boxes = [Text.get_window_extent(label) for label in axis.texts]
        assert len(boxes) == len(phones) and axis.get_xlabel() and axis.get_ylabel()
        assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))
        spots = axis.transData.transform(axis.collections[0].get_offsets())
        assert not any(box.count_contains(spots) for box in boxes)
