"""One wordlist holds every step, and each step takes what the linguist has set as fixed."""

import itertools
import re
import shlex
from pathlib import Path

import numpy as np
import openpyxl
import pytest

import jaxcog
from jaxcog.data.sound_classes import lingpy
from tests.comparative.test_laws import raw_list
from tests.filling.test_reconstruct import descended
from tests.support import rows

pytestmark = pytest.mark.filterwarnings("ignore::jaxcog.JaxcogWarning")


def saved(path, table):
    lines = [table[0], *([row.get(name, "") for name in table[0]] for row in table)]
    Path(path).write_text("".join("\t".join(map(str, line)) + "\n" for line in lines))
    return path


def edited(path, doculect, concept, **cells):
    """Change one row as a spreadsheet would, and return it as it was."""
    table = rows(path)
    (row,) = (r for r in table if (r["DOCULECT"], r["CONCEPT"]) == (doculect, concept))
    old = dict(row)
    row.update({name: new(old) if callable(new) else new for name, new in cells.items()})
    saved(path, table)
    return old


def cell(path, doculect, concept, column):
    return edited(path, doculect, concept)[column]


def test_the_guide_goes_from_a_raw_list_to_laws_with_a_correction_at_each_step(
    cli, tmp_path, monkeypatch
):
    guide = (Path(__file__).parents[2] / "docs" / "guide.md").read_text(encoding="utf-8")
    part = guide.partition("## From a raw list to sound laws")[2].replace("Hawaiian", "East")
    commands = iter(re.findall(r"^jaxcog (.*?)(?: +#.*)?$", part, re.MULTILINE))

    def step(name):
        command = next(commands)
        code, out, err = cli(*shlex.split(command))
        assert command.startswith(name) and code == 0, err
        return out

    book = openpyxl.Workbook()
    book.active.append(["Gloss", "West", "North", "East"])
    for gloss, own in itertools.groupby(raw_list(), lambda word: word["CONCEPT"]):
        book.active.append([gloss, *(word["TOKENS"] for word in own)])
    book.active.append(["moon", "m a s i n a", "m a s i n ə", "l u n e"])
    book.active.append(["rain", "u s a s o", "u s a s ə", "u s o"])
    book.active.append(["sun", "l a m a", "l a m ə", "l a m a"])
    book.save(tmp_path / "words.xlsx")
    monkeypatch.chdir(tmp_path)

    step("data convert")
    sets, aligned, proto = (f"{name}.wordlist.tsv" for name in ("sets", "aligned", "proto"))
    assert all(0 <= float(row["DETECTION_CONFIDENCE"]) <= 1 for row in rows(sets))
    moon = cell(sets, "West", "moon", "COGID")
    assert edited(sets, "East", "moon", COGID=moon)["COGID"] != moon

    step("correspondences")
    assert cell(aligned, "East", "moon", "COGID") == moon
    assert len({len(cell(aligned, n, "moon", "ALIGNMENT").split()) for n in ("West", "East")}) == 1
    before = edited(aligned, "East", "rain", ALIGNMENT="u - s - o")["ALIGNMENT"]
    assert before != "u - s - o"
    (rule,) = (r for r in jaxcog.correspondences(aligned, "West", "East") if r["from"] == "a")
    assert any("u s a s o > u s o" in words for words in rule["exceptions"])

    step("reconstruct")
    assert cell(proto, "East", "rain", "ALIGNMENT") == "u - s - o"
    assert edited(proto, "Proto", "sun", TOKENS="r a m a")["PROPOSED_TOKENS"] == "l a m a"
    assert jaxcog.read_corpus(proto).words("Proto") == [tuple("rama")]

    step("laws")
    text = Path("laws.txt").read_text(encoding="utf-8")
    assert (
        "\nt > k" in text and "detected by jaxcog" in text and "proposed by `reconstruct`" in text
    )
    assert "r a m a > r a m a, but l a m a" in text
    Path("laws.txt").write_text(text + "r > l\n", encoding="utf-8")

    assert "r > l  (mends 1, spoils 0" in step("laws")
    last = "checked.wordlist.tsv"
    assert cell(last, "East", "sun", "DERIVED") == "" != cell(last, "East", "moon", "DERIVED")
    assert cell(last, "Proto", "sun", "PROPOSED_TOKENS") == ""
    assert next(commands).startswith("fill")  # which trains, and has a test of its own
    with lingpy() as library:
        assert len(library.Alignments(last, ref="cogid").msa["cogid"]) > 80


def test_detection_keeps_the_linguist_s_ids_and_places_new_words(tmp_path):
    first, second = tmp_path / "a.wordlist.tsv", tmp_path / "b.wordlist.tsv"
    words = raw_list()
    jaxcog.convert(words[:-1], first, cognates="detect")
    edited(first, "East", "thing 2", COGID="900")
    edited(first, "North", "thing 4", COGID=cell(first, "West", "thing 4", "COGID"))
    edited(first, "West", "thing 89", PROPOSED_COGID="")
    before = rows(first)
    jaxcog.convert(saved(first, [*before, words[-1]]), second, cognates="detect")
    *after, new = rows(second)
    settled = {row["CONCEPT"] for row in after if not row["PROPOSED_COGID"]}
    assert settled == {"thing 2", "thing 4", "thing 89"}
    moved = [old for old, row in zip(before, after) if old["COGID"] != row["COGID"]]
    assert all(row["CONCEPT"] not in settled for row in moved)
    assert all(float(row["DETECTION_CONFIDENCE"]) < 0.6 for row in moved)
    assert new["PROPOSED_COGID"] == new["COGID"] not in {"", "0", *(r["COGID"] for r in after)}


def test_morphemes_get_sets_of_their_own_which_read_back(tmp_path):
    words, out = raw_list(), tmp_path / "a.wordlist.tsv"
    for word, other in zip(words[6::3], words[7::3]):
        word["TOKENS"] = f"ŋ w o + {word['TOKENS']}"
        other["TOKENS"] += " + f j y r"
    found = jaxcog.convert(words, out, cognates="partial")
    west, north, east = (r["COGIDS"].split() for r in rows(out) if r["CONCEPT"] == "thing 2")
    assert [west[1], north[0]] == east * 2 and len({*west, *north}) == 3
    assert jaxcog.read_corpus(out).forms == found.forms
    jaxcog.correspondences(out, out=tmp_path / "b.wordlist.tsv")
    for old, new in zip(rows(out), rows(tmp_path / "b.wordlist.tsv"), strict=True):
        assert old.items() <= new.items()
        assert [p for p in new["ALIGNMENT"].split() if p != "-"] == old["TOKENS"].split()


def wordlist(known):
    table, _ = descended(known)
    return [
        {"DOCULECT": name, "CONCEPT": f"c{row['COGID']}", "TOKENS": " ".join(row[name])}
        | {"COGID": row["COGID"] + 1}
        for row in table
        for name in ("Proto", "A", "B", "C", "D")
        if row[name] != "?"
    ]


def test_a_corrected_alignment_changes_the_counts_and_a_broken_one_is_told():
    def count(alignments):
        words = [
            {"DOCULECT": n, "CONCEPT": "x", "TOKENS": t, "COGID": 999} for n, t in pair.items()
        ]
        words = [word | {"ALIGNMENT": own} for word, own in zip(words, alignments)]
        rules = jaxcog.correspondences([*words, *wordlist(0)], "A", "B")
        return next(rule["count"] for rule in rules if (rule["from"], rule["to"]) == ("ʔ", "∅"))

    pair = {"A": "m a ʔ i", "B": "m a u i"}
    assert count(["m a ʔ - i", "m a ( - u ) i"]) == count(["m a ʔ i", "m a u i"]) + 1
    with pytest.warns(match="line 3: 1 alignments that do not fit"):
        count(["m a ʔ - i", "m a - o i"])


def test_known_proto_forms_stand_beside_the_proposed_rest(tmp_path):
    words, out = wordlist(25), tmp_path / "a.wordlist.tsv"
    jaxcog.reconstruct(words, "Proto", out=out)
    marks = [bool(row["PROPOSED_TOKENS"]) for row in rows(out) if row["DOCULECT"] == "Proto"]
    assert (marks.count(False), marks.count(True)) == (25, 125)
    assert jaxcog.read_corpus(out).forms == jaxcog.read_corpus(words).forms
    for data in (out, words, descended(25)[0]):
        found = jaxcog.laws(data, target="B", resamples=0)
        assert [row.law for row in found] == ["q > ∅"] and found.right["all"][1] == 150
        assert "125 are proposed by `reconstruct`" in found.notes[0]
    with pytest.warns(match="125 proposed forms"):
        assert len(jaxcog.convert(out, tmp_path / "table.tsv").words("Proto")) == 25
    assert len(jaxcog.read_corpus(tmp_path / "table.tsv").words("Proto")) == 25


def test_one_daughter_s_merger_of_final_vowels_is_not_put_into_the_ancestor():
    words = [word | {"COGID": word["ROOT"] + 1} for word in raw_list()]
    finals = {row.prediction[-1] for row in jaxcog.reconstruct(words, "Proto")}
    assert finals == set("aeiou")


def test_a_contrast_that_two_of_nine_daughters_keep_gets_two_proto_sounds():
    rng, table = np.random.default_rng(0), []
    kept, merged = [{"r": ""}] * 2, [{"r": "l"}] * 4 + [{"l": "r"}] * 3
    words = ["".join(rng.choice([*own]) for own in ["ptkmnllr", "aeiou"] * 3) for _ in range(120)]
    for number, word in enumerate(words):
        reflexes = (word.translate(str.maketrans(own)) for own in kept + merged)
        table.append({"COGID": number, "Proto": "?"} | dict(zip("ABCDEFGHI", reflexes)))
    found = [row.prediction.replace(" ", "") for row in jaxcog.reconstruct(table, "Proto")]
    assert sum(map(str.__eq__, found, words)) > 110
