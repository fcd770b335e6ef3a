"""Both pages, in Chromium."""

import re
from dataclasses import replace

import pytest
from playwright.sync_api import expect

import jaxcog
from benchmarks.family import family
from jaxcog.reporting import sample
from tests.support import listed, searched

HOSTILE = "<img src=x onerror=alert(1) $x^$ &amp"
SCRIPT = "</script><script>alert(1)</script>"
STEMS = [
    a + b for a in ("pa", "mu", "lo", "se", "ŋi", "ʔa") for b in ("ma", "lu", "no", "ʃe", "θi")
]


@pytest.fixture(scope="module")
def linguist(tmp_path_factory):
    rows = [
        {"No.": f"{start}{i}"[::-1], "Gloss": f"thing {i}", "Proto Sea": f"*{start}{stem}"}
        | {"East": start.replace("t", "k") + stem, HOSTILE: start + stem}
        for start in ("ta", "tu", "ni")
        for i, stem in enumerate(STEMS)
    ]
    rows[0] |= {"Gloss": SCRIPT, "East": "?"}
    rows[1] |= {"Gloss": "night", "East": "mapalu"}
    rows[-1] |= {"Gloss": "four", "East": "faːli", HOSTILE: "?"}
    path = tmp_path_factory.mktemp("linguist") / "page.html"
    jaxcog.fill(rows, page=path, config="default", setup="smt", columns="No.=id", progress=False)
    return path


def test_clicking_a_correspondence_shows_its_examples_and_exceptions(linguist, opened):
    page = opened(linguist)
    assert [row[0] for row in searched(page, "t -> k", "rules")] == ["*t"]
    page.get_by_role("button", name="k 58/59").click()
    examples, exceptions = page.locator(".evidence ul").all_inner_texts()
    assert "tapano > kapano" in examples and exceptions == "tapalu > mapalu ‘night’"
    page.get_by_role("button", name="k 58/59").click()
    assert not page.locator(".evidence").count()


def test_the_sets_have_their_predictions_and_the_users_text_stays_text(linguist, opened):
    page = opened(linguist)
    ((title, table, why, _),) = searched(page, "east predicted", "sets")
    assert title.startswith(SCRIPT) and f"{HOSTILE}tapama" in table
    assert "".join(page.locator(".set .predicted").all_inner_texts()) == "kapama"
    assert why.startswith("Why East kapama?k") and "t > k, 58 of 59, as in" in why
    assert page.locator(".set .weakest").count() == 1 and not page.locator("img").count()


def test_a_word_is_found_by_its_gloss_by_ipa_and_by_plain_letters(linguist, opened):
    page = opened(linguist)
    assert searched(page, "NIGHT east", "doubts")[0][:8] == [
        *("1", "D3", "1at", "night", "East", "mapalu", "kapalu", "m for k")
    ]
    for typed in ("tuŋiʃe", "tungishe", "*tunise", "tu-ŋi-ʃe"):
        assert ["tuŋiʃe" in row[1] for row in searched(page, typed, "sets")] == [True]
    for typed in ("ni'athi", "niathi"):
        assert ["niʔaθi" in row[1] for row in searched(page, typed, "sets")] == [True]
    assert len(searched(page, "proto sea > east", "rules")) > 10
    for typed in ("zzz", "(((", "\\", "tupaŋa"):
        assert not searched(page, typed, "sets")
        assert "Nothing found. Try" in page.inner_text("#sets .count")


def test_every_set_can_be_reached_and_is_printed(linguist, opened):
    page = opened(linguist)
    page.click("#sets .more")
    assert len(listed(page, "sets")) == 48
    assert page.pdf().startswith(b"%PDF") and len(listed(page, "sets")) == 90
    page.emulate_media(media="print")
    assert page.locator("#search").is_hidden()


def test_the_box_and_the_lists_agree_after_going_back_and_fit_a_narrow_window(linguist, opened):
    page = opened(linguist)
    found = searched(page, "night", "sets")
    page.click("text=Doubts")
    page.goto("about:blank")
    page.go_back()
    assert (page.input_value("#search"), listed(page, "sets")) == ("night", found)
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


@pytest.mark.parametrize(
    ("typed", "sounds"), [("*t", "t"), ("t", "t"), ("ng", "ŋ"), ("*t > k", "t"), ("ng > ng", "ŋ")]
)
def test_a_sound_gives_its_own_row(linguist, opened, typed, sounds):
    assert [row[0] for row in searched(opened(linguist), typed, "rules")] == [f"*{sounds}"]


def test_the_laws_the_stars_and_a_long_vowel_are_found(linguist, opened):
    page = opened(linguist)
    assert page.get_attribute("#search", "placeholder").endswith("East, *t > k")
    assert [row[:3] for row in searched(page, "t > k", "laws")] == [["East", "1", "t > k"]]
    ((title, table, *_),) = searched(page, "faali", "sets")
    assert title.startswith("four") and "Proto Sea*" in table
    assert "90 reconstructed forms" in page.inner_text("body")


def test_a_language_s_field_list_is_printed_alone_with_room_for_answers(linguist, opened):
    page = opened(linguist)
    page.select_option("#language", "East")
    ((language, name, gloss, form, confidence, _, answer),) = listed(page, "field")
    assert name == "0at"
    assert (language, gloss, form, confidence[-1], answer) == ("East", SCRIPT, "kapama", "%", "")
    assert len(re.findall(rb"/Type\s*/Page\b", page.pdf())) == 1
    page.emulate_media(media="print")
    assert page.locator("h2:visible").all_inner_texts() == ["Field list"]
    assert page.locator("#field td").last.bounding_box()["width"] > 150
    page.emulate_media(media="screen")
    searched(page, "t > k", "rules")
    page.pdf()
    page.emulate_media(media="print")
    assert len(page.locator("h2:visible").all_inner_texts()) == 2  # the rest found nothing


def test_a_doubt_leads_to_its_set(linguist, opened):
    page = opened(linguist)
    before = searched(page, "east", "sets")
    page.click("#doubts a >> text=1at")
    assert [row[0] for row in listed(page, "sets")] == ["night 1at"]
    page.go_back()
    expect(page.locator("#search")).to_have_value("east")
    assert listed(page, "sets") == before


def test_a_word_is_followed_through_the_laws(linguist, opened):
    page = opened(linguist)
    searched(page, "night", "sets")
    page.click("text=Derivations >> visible=true >> nth=-1")
    east, other = page.locator(".derivations > ul > li").all_inner_texts()
    assert east.splitlines() == [
        "East, from tapalu",
        "> kapalu, by law 1: t > k",
        "but attested: mapalu",
    ]
    assert other.strip() == f"{HOSTILE}, from tapalu, unchanged"


def test_the_print_button_prints_the_rows_that_were_found(linguist, opened):
    page = opened(linguist)
    assert len(listed(page, "field")) == 2
    found = searched(page, "four", "field")
    page.evaluate("() => { window.print = () => dispatchEvent(new Event('beforeprint')); }")
    page.click("#print")
    page.emulate_media(media="print")
    assert page.locator("h2:visible").all_inner_texts() == ["Field list"]
    assert len(found) == 1 and listed(page, "field") == found


def test_a_new_search_starts_at_the_top_of_the_list_and_below_the_bar(linguist, opened):
    page = opened(linguist)
    page.set_viewport_size({"width": 360, "height": 600})
    page.locator(".set").nth(15).scroll_into_view_if_needed()
    searched(page, "thing", "sets")
    bar, heading = (page.locator(part).bounding_box() for part in ("nav", "#part-sets"))
    assert bar["y"] + bar["height"] - 1 <= heading["y"] < 300


def test_the_keyboard_and_a_phone_reach_everything(linguist, opened):
    page = opened(linguist)
    page.set_viewport_size({"width": 375, "height": 500})
    assert page.locator("#rules td button[tabindex='0']").count() == 1
    page.focus("#rules td button[tabindex='0']")
    for key in ("ArrowDown", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    panel = page.locator(".evidence td > div").bounding_box()
    assert panel["x"] >= 0 and panel["x"] + panel["width"] <= 375
    page.eval_on_selector("#rules .wide", "box => box.scrollTop = 200")
    heading, box = (page.locator(f"#rules {part}").first.bounding_box() for part in ("th", ".wide"))
    assert heading["y"] == pytest.approx(box["y"], abs=2)
    page.click("#sets .all")
    assert page.evaluate("document.activeElement.className") == "set"


def test_the_report_keeps_data_as_text_and_a_sample_says_so(tmp_path, monkeypatch, opened):
    corpus, names = family(2, 100), {"L0": HOSTILE, "L1": "B", "la": "la"}
    forms = [f._replace(language=names[f.language], phones=(*f.phones, "<b")) for f in corpus.forms]
    corpus = replace(corpus, languages=tuple(names.values()), forms=tuple(forms), notation={})
    run = jaxcog.train(corpus, out=tmp_path / "run", setup="smt", seeds=1, progress=False)
    monkeypatch.setattr(sample, "SAMPLE_CHARACTERS", 600)
    page = opened(jaxcog.report(run, out=tmp_path / "a.html"))
    rows = listed(page)
    assert re.search(f"A random sample of {len(rows)} of the", page.inner_text("body"))
    assert rows and all(HOSTILE in row[2] and row[3].endswith("<b") for row in rows)
    assert not page.locator("img[src=x], b").count()
