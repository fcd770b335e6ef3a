"""The report of one run, of several and of a sweep, on data that has no spellings."""

import shutil

import pytest

import jaxcog
from tests.support import listed, searched

# Languages whose names are also rows of phones, and words that begin one another.
WORDS = [
    f"{start} {vowel} {end}".strip()
    for start in ("n i t i", "e s t", "i t", "p", "k a ð")
    for vowel in "aeiou"
    for end in ("", "ð o", "s", "ð o s")
]
TABLE = [
    {"COGID": str(n), "gloss": f"to {n} > {n}th", "es": word, "it": word.replace("ð", "d")}
    for n, word in enumerate(WORDS)
]


@pytest.fixture(scope="module")
def single(tmp_path_factory):
    folder = tmp_path_factory.mktemp("single")
    run = jaxcog.train(TABLE, out=folder / "run", setup="smt", folds=2, n_best=3, progress=False)
    return jaxcog.report(run, out=folder / "report.html")


def test_each_cell_s_text_finds_its_row_and_exact_matches_come_first(single, opened):
    page = opened(single)
    for row in listed(page)[::23]:
        for cell in row:
            assert row in searched(page, cell), cell
        for query in (row[3], row[3].replace(" ", ""), f"{row[2]} {row[3]}"):
            assert row[3] in searched(page, query)[0][3:6], query
    inputs = {row[3] for row in searched(page, "it>es i t i")}
    assert inputs == {row["it"] for row in TABLE if "i t i" in row["it"]}


def test_the_navigation_and_the_header_stay_in_view(single, opened):
    page = opened(single)
    page.click("nav a[href='#predictions']")
    page.locator("#found .wide").evaluate("box => box.scrollTop = 2000")
    assert page.evaluate("scrollY") > 1000
    for part in ("nav a", "#found th", "#search"):
        is_on_top = """part => {
            const box = part.getBoundingClientRect();
            return part === document.elementFromPoint(box.x + 5, box.y + box.height / 2);
        }"""
        assert page.locator(part).first.evaluate(is_on_top), part
    assert "The n of n-best is 3." in page.text_content("body")


def test_several_runs_are_compared_by_the_metric_that_is_asked_for(run, smt, tmp_path, opened):
    page = opened(jaxcog.report(run, smt, out=tmp_path / "both.html", metric="accuracy"))
    text = page.text_content("body")
    assert "smt is the best system, with a mean test accuracy" in text
    assert "On the diagonal" in text and "log scale" in text and "a wins" not in text
    word = listed(page)[0][3]
    assert {row[0] for row in searched(page, word)[:2]} == {"m-nmt+m", "smt"}


def test_a_sweep_s_points_are_named_by_their_settings_and_plotted(table, tmp_path, opened, cli):
    out, given = tmp_path / "sweep", {"setup": "smt", "directions": "L0>L1", "progress": False}
    jaxcog.sweep(table, vary={"beam": [1, 10], "sources": "one,all"}, out=out, seeds=1, **given)
    moved = shutil.move(out, tmp_path / "moved")
    assert cli("report", moved, "--out", tmp_path / "a.html", "--export", tmp_path / "pdf")[0] == 0
    page = opened(tmp_path / "a.html")
    assert page.locator("h2").first.inner_text() == "Sweep"
    assert page.locator("figure").first.locator("tbody tr").count() == 4
    assert page.locator("img[alt*='against each setting']").evaluate("one => one.naturalWidth") > 0
    assert {row[0] for row in searched(page, "beam=1 sources=all")} == {"beam=1 sources=all"}
    found = {row[0] for row in searched(page, "beam=1")}
    assert found == {"beam=1 sources=all", "beam=1 sources=one"}
    _, beam, sources, *_ = page.locator("figure tbody tr").first.locator("td").all_inner_texts()
    assert (
        page.locator("h2 + p").first.inner_text().startswith(f"beam={beam} sources={sources} won")
    )
    _, _, _, word, gold, *_ = row = listed(page)[0]
    for typed in (f"/{word.replace(' ', '')}/", f"[{word}]", f"{word}\t{gold}", f"{word} {gold}"):
        assert row in searched(page, typed), typed
    searched(page, "")
    page.locator("#found .wide").evaluate("box => box.scrollTop = 500")
    searched(page, "l0")
    assert page.locator("#found .wide").evaluate("box => box.scrollTop") == 0
    assert (tmp_path / "pdf" / "sweep-1.pdf").exists()
