import itertools
import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxcog
from benchmarks.detection import b_cubed
from benchmarks.ordered_laws import CHAINS, planted
from jaxcog.comparative.laws.cascade import derivations
from jaxcog.comparative.laws.foma import as_foma
from jaxcog.comparative.laws.notation import parse_laws
from jaxcog.comparative.laws.sounds import unstressed
from tests.support import rows

INVENTORY = ["p", "t", "k", "b", "s", "tʃ", "ʃ", "l", "r", "n", "a", "ˈa", "e", "i", "aː", "o"]
CASES = [
    ("k > s / _ [front vowel]", "k i k a k e", "s i k a s e"),
    ("k→tʃ/_{i,e}", "k i k a", "tʃ i k a"),
    ("[voiceless stop] > [voiced] / V_V", "p a t a k a", "p a d a ɡ a"),
    ("p, t > b, d / _ #", "p a t", "p a d"),
    ("0 -> e / # _ sC", "s t a s t a", "e s t a s t a"),
    ("∅ > a / C _ #", "t a t", "t a t a"),
    ("[unstressed vowel] > ∅ / ˈV C₀ _ C V", "k a l ˈa t i r a", "k a l ˈa t r a"),
    ("ˈa > j e / _ $", "p ˈa t r a n", "p j ˈe t r a n"),
    ("a > e / _ $", "a r t a", "a r t e"),
    ("l > w / _ $", "a l t a l a l", "a w t a l a w"),
    ("V > [nasal] / _ N {C, #}", "a n a n", "a n ã n"),
    ("[long] > [short]", "aː t", "a t"),
    ("kt > tʃ", "o k t o t ʃ", "o tʃ o t ʃ"),
    ("t t > t", "t t t", "t t"),
    ("a > o / a _", "a a a", "a o o"),
    ("e > i / _ (C) i", "e i e t i e t t i", "i i i t i e t t i"),
    ("[+cons -son] > ∅ / _ #  // a comment", "l a t", "l a"),
]


def parsed(*lines):
    return parse_laws(lines, INVENTORY, "laws.txt")


@pytest.mark.parametrize(("law", "word", "expected"), CASES)
def test_a_law_does_what_it_says_and_reads_back(law, word, expected):
    laws = parsed(law)
    assert " ".join(derivations(laws, [tuple(word.split())])[-1][0]) == expected
    assert parsed(str(laws[0])) == laws


@pytest.mark.parametrize(
    ("law", "message"),
    [
        ("k s", "one arrow"),
        ("k > s / i", "one _"),
        ("k > s / _ [frnt vowel]", "'frnt' is no sound"),
        ("∅ > e", "insertion needs"),
        ("k > V", "After the arrow"),
        ("k > s / _ {i", "stands alone"),
        ("k > s / $ _", "can only end"),
    ],
)
def test_a_faulty_law_names_its_line(law, message):
    with pytest.raises(jaxcog.JaxcogError, match=f"laws.txt, line 2: .*{message}"):
        parsed("# Mine", law)


@given(
    st.lists(st.sampled_from("ptka"), max_size=6), st.sampled_from("pta#"), st.sampled_from("pta#")
)
def test_a_law_equals_a_plain_loop(word, left, right):
    edged = ["#", *word, "#"]
    expected = [
        "s" if around == (left, "t", right) else around[1]
        for around in zip(edged, edged[1:], edged[2:])
    ]
    found = derivations(parsed(f"t > s / {left} _ {right}"), [tuple(word), ("t",), tuple(word)])
    assert found[-1][0] == found[-1][2] == tuple(expected)


@pytest.mark.skipif(not shutil.which("foma"), reason="foma is not installed")
@pytest.mark.parametrize("order", [1, -1])
def test_foma_derives_the_same_forms(tmp_path, order):
    laws, rng = parsed(*(case[0] for case in CASES[::order])), np.random.default_rng(0)
    words = [tuple(rng.choice(INVENTORY, rng.integers(3, 8)).tolist()) for _ in range(300)]
    (tmp_path / "laws.foma").write_text(as_foma(laws, INVENTORY), encoding="utf-8")
    run = {"cwd": tmp_path, "capture_output": True, "encoding": "utf-8", "check": True}
    subprocess.run(["foma", "-e", "source laws.foma", "-e", "save stack laws.bin", "-s"], **run)
    text = "".join(" ".join(word) + "\n" for word in words)
    lines = subprocess.run(["flookup", "-i", "laws.bin"], input=text, **run).stdout.splitlines()
    found = [tuple(line.split("\t")[1].split()) for line in lines if line]
    assert found == list(map(unstressed, derivations(laws, words)[-1]))


@pytest.mark.parametrize("chain", range(len(CHAINS)))
def test_planted_laws_are_found_in_a_working_order(chain):
    found = jaxcog.laws(planted(chain, 200), "Old", effort=0.3)
    right, total = found.right["test"]
    assert right >= 0.95 * total and len(found) <= len(CHAINS[chain]) + 2


WORDS = [
    {"Gloss": gloss, "Old": f"*{old}", "New": new}
    for gloss, old, new in map(
        str.split, ["eye ˈmata mad", "cold kiˈta sida", "sky ˈlaki las", "loan ˈpata pata"]
    )
]
MINE = ["t > d / V _ V", "k > s / _ i", "[unstressed vowel] > ∅ / _ #"]


def test_your_own_laws_are_counted_followed_and_exported(cli, tmp_path):
    found = jaxcog.laws(WORDS, rules=MINE, derive=["laki", "ˈtiki"])
    assert [row[2:4] for row in found] == [(2, 1), (2, 0), (2, 1)] and found.right == {
        "all": (3, 4)
    }
    assert [(one.word, one.derived, one.attested) for one in found.unexplained] == [
        ("pˈata", "pad", "pata")
    ]
    assert [one.steps for one in found.derivations] == [
        [(2, "lˈasi"), (3, "lˈas")],
        [(2, "tˈisi"), (3, "tˈis")],
    ]
    assert jaxcog.laws(WORDS, rules=MINE[::-1]).right == {
        "all": (1, 4)
    }  # the loss bleeds the others

    (table := tmp_path / "sets.tsv").write_text(
        "".join("\t".join(r) + "\n" for r in [WORDS[0], *map(dict.values, WORDS)])
    )
    for name in ("laws.txt", "laws.xlsx", "laws.tex"):
        jaxcog.laws(table, rules=MINE, out=tmp_path / name)
    listed = json.loads(cli("laws", table, "--rules", tmp_path / "laws.txt", "--json")[1])
    assert [row["law"] for row in listed] == MINE
    assert [
        cell.value for cell in openpyxl.load_workbook(tmp_path / "laws.xlsx").active["B"][1:4]
    ] == MINE
    assert r"k \textgreater{} s / \_ i & 2 & 0" in (tmp_path / "laws.tex").read_text()
    again = (
        "laws",
        table,
        "--rules",
        tmp_path / "laws.txt",
        "--out",
        tmp_path / "laws.txt",
        "--force",
    )
    assert "would be lost" in cli(*again)[2]


def test_the_rules_setup_is_scored_and_predicts_like_any_system(tmp_path):
    options = {"directions": "Old>New", "seeds": 1, "effort": 0.3, "progress": False}
    run = jaxcog.train(planted(0, 200), out=tmp_path / "run", setup="rules", **options)
    assert all(row.accuracy > 95 for row in run.scores) and run.evaluate() == run.scores
    assert jaxcog.load(run.path).predict("k a t i")[0].prediction == "ʔ a k i"


def test_the_textbook_s_hawaiian_laws_come_out_in_their_order(shared):
    found = [row.law for row in jaxcog.laws(shared / "polynesian" / "sets.tsv", target="Hawaiian")]
    assert found.index("k > ʔ") < found.index("t > k") and "ŋ > n" in found and len(found) <= 8


def raw_list(concepts=90):
    """Two of three words of a concept are cognates. East has k for t, and ʔ for k."""
    forms = planted(0, 2 * concepts).forms
    old, new = ([form.phones for form in forms if form.language == name] for name in ("Old", "New"))
    words = (
        (i, {"West": (old[i], i), "North": ((*old[j][:-1], "ə"), j), "East": (new[k], k)})
        for i in range(concepts)
        for j, k in [(i + concepts * (i % 4 == 0), i + concepts * (i % 4 == 1))]
    )
    return [
        {"DOCULECT": name, "CONCEPT": f"thing {i}", "TOKENS": " ".join(phones), "ROOT": root}
        for i, own in words
        for name, (phones, root) in own.items()
    ]


def test_detection_learns_the_list_s_own_correspondences():
    words = raw_list()
    with pytest.warns(match="detected by jaxcog"):
        found = [form.set for form in jaxcog.read_corpus(words, cognates="detect").forms]
    assert b_cubed([word["ROOT"] for word in words], found) > 0.97


@pytest.mark.filterwarnings("ignore::jaxcog.JaxcogWarning")
def test_the_guide_goes_from_a_raw_list_to_laws(cli, tmp_path, monkeypatch):
    guide = (Path(__file__).parents[2] / "docs" / "guide.md").read_text(encoding="utf-8")
    part = guide.partition("## From a raw list to sound laws")[2].partition("\n## ")[0]
    commands = re.findall(
        r"^jaxcog (.*?)(?: +#.*)?$", part.replace("Hawaiian", "East"), re.MULTILINE
    )
    book = openpyxl.Workbook()
    book.active.append(["Gloss", "West", "North", "East"])
    for gloss, own in itertools.groupby(raw_list(), lambda word: word["CONCEPT"]):
        book.active.append([gloss, *(word["TOKENS"] for word in own)])
    book.save(tmp_path / "words.xlsx")
    monkeypatch.chdir(tmp_path)
    results = [cli(*shlex.split(command)) for command in commands]
    assert len(results) >= 4 and [code for code, *_ in results] == [0] * len(results)
    assert all(0 <= float(row["DETECTION_CONFIDENCE"]) <= 1 for row in rows("sets.wordlist.tsv"))
    text = Path("laws.txt").read_text(encoding="utf-8")
    assert "\nt > k" in text and "detected by jaxcog" in text and "`reconstruct` proposes" in text
