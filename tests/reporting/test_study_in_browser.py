"""The report of a study of real size: nine languages, seven systems and every probe."""

import re
from collections import Counter

import pytest

import jaxcog
from jaxcog.engine.settings import SETUPS
from jaxcog.reporting import sample
from tests.support import listed, searched

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    out = tmp_path_factory.mktemp("study")
    small = {
        "embedding": 12,
        "hidden": 16,
        "buckets": 1,
        "beam": 2,
        "n_best": 2,
        "dev_share": 0.005,
    }
    with pytest.MonkeyPatch.context() as patch:
        # The rows take 400,000 characters with no predictions, so they are sampled on any machine.
        patch.setattr(sample, "SAMPLE_CHARACTERS", 350_000)
        runs = jaxcog.reproduce(
            out=out, seeds=1, epochs=1, test_share=0.15, progress=False, **small
        )
    return out / "report.html", runs


@pytest.fixture
def page(study, opened):
    return opened(study[0])


def test_a_word_is_found_from_an_ordinary_keyboard_with_every_system(page):
    assert "A random sample of" in page.inner_text("body")
    words = {row[7].split(" > ")[0]: row[3] for row in searched(page, "es>it smt")}
    assert any(not form.isascii() for form in words.values())
    for spelling, form in list(words.items())[::12]:
        for typed in (spelling, form.replace(" ", "")):
            systems = [row[0] for row in searched(page, f"es>it {typed}") if row[3] == form]
            assert set(systems) == set(SETUPS), typed
    plain = str.maketrans("βðɣɾɛɔθ", "bdgreoz", " ")
    form = next(f for f in words.values() if not f.isascii() and f.translate(plain).isascii())
    assert form in [row[3] for row in searched(page, f"es>it {form.translate(plain)}")]
    assert not searched(page, "es>it zzzz")
    assert "Only test words are listed" in page.inner_text("#found .count")


@pytest.mark.parametrize("typed", ["es > it", "es->it", "ES → it"])
def test_a_direction_may_be_typed_in_any_way(page, typed):
    assert searched(page, typed) == (rows := searched(page, "es>it"))
    assert {row[2] for row in rows} == {"es>it"}


def test_every_row_can_be_reached(page):
    assert len(searched(page, "es>it wrong")) == 200
    count = int(page.inner_text("#found .count").split()[0].replace(",", ""))
    page.click("#found .all")
    assert Counter((row[2], row[6]) for row in listed(page)) == {("es>it", "wrong"): count}
    assert {row[0] for row in searched(page, "m-nmt")} == {"m-nmt"}


def test_the_box_and_the_table_agree_after_going_back(page):
    rows = searched(page, "fr>it right")
    page.goto("about:blank")
    page.go_back()
    assert (page.input_value("#search"), listed(page)) == ("fr>it right", rows)


def test_the_summary_names_the_best_system_and_tests_each_direction(page, study):
    found = jaxcog.compare(study[1])
    best = found.systems[found.scores.mean(1).argmax()]
    assert page.inner_text("#part-1 + p").startswith(f"{best} is the best system")
    rows = page.locator("figure").first.locator("tbody tr").all_inner_texts()
    assert len(rows) == len(found.directions)
    for row in rows:
        ours, theirs, gap, low, high, p = map(float, re.findall(r"-?\d+\.\d+", row))
        assert gap == pytest.approx(ours - theirs, abs=0.02) and low <= gap <= high and p <= 1


def test_terms_are_explained_and_shares_have_counts(page):
    text = page.text_content("body")
    assert all(f"{setup} is " in text for setup in SETUPS) and "A 2-gram is two" in text
    assert page.locator("h2:has-text('Probe:') + p").count() == 4
    assert page.locator("td:text('items tested in a seed')").count() == 5
    cells = page.locator("figure:has-text('aligned phones') tbody tr").first.locator("td")
    assert all(re.fullmatch(r"[\d.]+ \([\d,]+\)", c) for c in cells.all_text_contents()[1:-2])


def test_figures_scroll_in_a_narrow_window_and_keep_their_size(page):
    page.set_viewport_size({"width": 360, "height": 700})
    scales = page.locator("img").evaluate_all("all => all.map(one => one.width / one.naturalWidth)")
    assert len(scales) >= 9 and min(scales) > 0.8
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
